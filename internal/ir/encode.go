package ir

import (
	"bytes"
	"compress/flate"
	"encoding/gob"
	"fmt"
	"sync"
)

// Short names keep facts small: gob writes one for every node.
var registerNodes = sync.OnceFunc(func() {
	for i, n := range []Node{
		&Const{}, &Zero{}, &Opaque{}, &Local{}, &Global{}, &FuncRef{}, &MethodRef{}, &Closure{}, &FieldRef{},
		&Index{}, &SliceOf{}, &Addr{}, &Deref{}, &Not{}, &Binary{}, &Recv{}, &Convert{}, &Box{}, &Assert{},
		&StructLit{}, &ListLit{}, &MapLit{}, &Call{}, &Builtin{}, &Blank{},
		&Block{}, &Do{}, &Assign{}, &If{}, &Switch{}, &Select{}, &For{}, &Range{}, &Return{}, &Branch{},
		&Label{}, &Go{}, &Defer{}, &Send{},
	} {
		gob.RegisterName(fmt.Sprint("ir", i), n)
	}
})

// Encode returns p as compressed bytes.
func Encode(p *Package) ([]byte, error) {
	registerNodes()
	var out bytes.Buffer
	w, err := flate.NewWriter(&out, flate.BestSpeed)
	if err != nil {
		return nil, err
	}
	if err := gob.NewEncoder(w).Encode(p); err != nil {
		return nil, err
	}
	if err := w.Close(); err != nil {
		return nil, err
	}
	return out.Bytes(), nil
}

// Decode reverses Encode.
func Decode(data []byte) (*Package, error) {
	registerNodes()
	p := new(Package)
	return p, gob.NewDecoder(flate.NewReader(bytes.NewReader(data))).Decode(p)
}
