package git

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"path/filepath"
	"strings"
)

// trackedFiles returns the names in the index. The format is in git's
// gitformat-index(5); go-git reads neither a split index nor SHA-256.
func (c checkout) trackedFiles() []string {
	hashSize := sha1.Size
	if strings.EqualFold(c.settings.Section("extensions").Option("objectFormat"), "sha256") {
		hashSize = sha256.Size
	}
	names, link := parseIndex(readFile(filepath.Join(c.own, "index")), hashSize)
	if len(link) < hashSize {
		return names
	}
	shared, _ := parseIndex(readFile(filepath.Join(c.own, "sharedindex."+hex.EncodeToString(link[:hashSize]))), hashSize)
	deleted := parseBitmap(link[hashSize:], len(shared))
	for i, name := range shared {
		if !deleted[i] {
			names = append(names, name)
		}
	}
	return names
}

// parseIndex returns the names of an index's entries and, if it is split, its "link" extension.
func parseIndex(data []byte, hashSize int) (names []string, link []byte) {
	const (
		statSize     = 40
		extendedFlag = 0x4000
	)
	r := &reader{data: data}
	if string(r.take(4)) != "DIRC" {
		return nil, nil
	}
	version, count := r.number(4), r.number(4)
	var name string
	for range count {
		before := len(r.data)
		r.take(statSize + hashSize)
		if r.number(2)&extendedFlag != 0 {
			r.take(2)
		}
		if version == 4 {
			name = name[:uint64(len(name))-min(r.offset(), uint64(len(name)))] + r.text()
		} else {
			name = r.text()
			r.take((len(r.data) - before) & 7) // an entry is padded to a multiple of 8
		}
		if r.failed || len(name) > maxNameLength {
			return names, nil
		}
		names = append(names, name)
	}
	for len(r.data) > hashSize {
		if signature, body := r.take(4), r.take(int(r.number(4))); string(signature) == "link" {
			return names, body
		}
	}
	return names, nil
}

// maxNameLength is more than any file system allows for a path.
const maxNameLength = 1 << 15

// parseBitmap returns the first size bits of an EWAH bitmap, in which each marker
// word stands for a run of equal words, and counts the literal words that follow it.
func parseBitmap(data []byte, size int) []bool {
	r := &reader{data: data}
	r.take(4)
	r.data = r.take(8 * int(r.number(4)))
	bits := make([]bool, 0, size)
	add := func(word uint64) {
		for i := 0; i < 64 && len(bits) < size; i++ {
			bits = append(bits, word>>i&1 == 1)
		}
	}
	for len(r.data) > 0 {
		marker := r.number(8)
		for run := uint32(marker >> 1); run > 0 && len(bits) < size; run-- {
			add(-(marker & 1))
		}
		for literals := marker >> 33; literals > 0 && !r.failed; literals-- {
			add(r.number(8))
		}
	}
	return bits[:size]
}

// A reader takes bytes from the front of data. Past the end it fails, and gives zeros.
type reader struct {
	data   []byte
	failed bool
}

func (r *reader) take(n int) []byte {
	if n < 0 || n > len(r.data) {
		r.data, r.failed = nil, true
		return nil
	}
	taken := r.data[:n]
	r.data = r.data[n:]
	return taken
}

// number reads a big-endian number of up to 8 bytes.
func (r *reader) number(size int) uint64 {
	var word [8]byte
	copy(word[8-size:], r.take(size))
	return binary.BigEndian.Uint64(word[:])
}

// text reads up to and including a NUL.
func (r *reader) text() string {
	text := string(r.take(bytes.IndexByte(r.data, 0)))
	r.take(1)
	return text
}

// offset reads git's number of variable width, as in its varint.c.
func (r *reader) offset() uint64 {
	b := r.number(1)
	value := b & 0x7f
	for b&0x80 != 0 {
		b = r.number(1)
		value = (value+1)<<7 | b&0x7f
	}
	return value
}
