package load

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
)

// An ownFile is one of the user's files, read but not yet parsed. Holding the
// syntax of all of them until their imports are ready would take too much memory.
type ownFile struct {
	source
	// header holds the package clause and the imports.
	header *ast.File
	// refs are its qualified names and, with a dot import, its exported ones.
	refs map[reference]bool
	// exported are the exported names in it, of which some are those of methods.
	exported map[string]bool
	tokens   int
	// hollow says that some of its methods have had their bodies taken off.
	hollow bool
}

// survey finds what a file needs of other packages. It refuses a file that
// nests too deeply, or has more tokens than are left.
func (l *Loader) survey(src source, tokensLeft int) (*ownFile, *cause) {
	f := &ownFile{source: src, refs: map[reference]bool{}, exported: map[string]bool{}}
	f.text, f.hollow = withoutWireMethods(src.text)
	src = f.source
	var s scanner.Scanner
	file := token.NewFileSet().AddFile(src.path, -1, len(src.text))
	s.Init(file, src.text, nil, scanner.ScanComments)

	var word, qualifier string
	for depth := 0; ; {
		pos, tok, text := s.Scan()
		switch tok {
		case token.EOF:
			// Syntax errors are reported when the whole file is parsed.
			f.header, _ = parser.ParseFile(l.fset, src.path, src.text, parser.ImportsOnly|parser.SkipObjectResolution)
			if slices.ContainsFunc(f.header.Imports, func(spec *ast.ImportSpec) bool { return importName(spec) == "." }) {
				for name := range f.exported {
					f.refs[reference{name: name}] = true
				}
			}
			return f, nil
		case token.LPAREN, token.LBRACK, token.LBRACE:
			if depth++; depth > MaxBrackets {
				return nil, newCause(position(file.PositionFor(pos, false)), "brackets nest deeper than the limit of %d, so the file was left out", MaxBrackets)
			}
		case token.RPAREN, token.RBRACK, token.RBRACE:
			depth = max(depth-1, 0)
		case token.IDENT:
			if qualifier != "" {
				f.refs[reference{qualifier, text}] = true
			}
			if token.IsExported(text) {
				f.exported[text] = true
			}
		}
		if f.tokens++; f.tokens > tokensLeft {
			return nil, newCause(finding.Position{File: src.path}, "the package has more than the limit of %d tokens, so the file was left out", MaxPackageTokens)
		}
		if tok == token.COMMENT {
			continue
		}
		qualifier = ""
		if tok == token.PERIOD {
			qualifier = word
		}
		if word = ""; tok == token.IDENT {
			word = text
		}
	}
}

// levelsPerToken is more than any token adds to the depth of a syntax tree.
const levelsPerToken = 4

// parse returns as much of a file's syntax as can be had, or nil, and its
// first fault.
func (l *Loader) parse(f *ownFile) (*ast.File, *cause) {
	// Without AllErrors the parser gives up, and returns nothing, at the tenth.
	file, err := parser.ParseFile(l.fset, f.path, f.text, parser.ParseComments|parser.AllErrors|parser.SkipObjectResolution)
	if f.tokens*levelsPerToken > MaxSyntaxDepth {
		if deep := tooDeep(file); deep != nil {
			return nil, newCause(l.position(deep.Pos()), "the code nests deeper than the limit of %d, so the file was left out", MaxSyntaxDepth)
		}
	}
	var fault *cause
	if list, ok := errors.AsType[scanner.ErrorList](err); ok {
		// The list's own lines and order obey //line comments.
		first := slices.MinFunc(list, func(a, b *scanner.Error) int { return a.Pos.Offset - b.Pos.Offset })
		fault = newCause(l.position(file.FileStart+token.Pos(first.Pos.Offset)), "syntax error: %s", firstLine(first.Msg))
	}
	if file.Name.Name == "" {
		return nil, fault
	}
	return file, fault
}

// tooDeep returns the first node that lies deeper than the limit, or nil.
func tooDeep(file *ast.File) (deep ast.Node) {
	depth := 0
	ast.Inspect(file, func(node ast.Node) bool {
		switch {
		case node == nil:
			depth--
		case deep != nil:
			return false
		case depth == MaxSyntaxDepth:
			deep = node
			return false
		default:
			depth++
		}
		return true
	})
	return deep
}

func (l *Loader) position(pos token.Pos) finding.Position {
	return position(l.fset.PositionFor(pos, false))
}

func position(pos token.Position) finding.Position {
	return finding.Position{File: pos.Filename, Line: pos.Line, Column: pos.Column}
}
