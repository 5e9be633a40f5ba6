package ir

// Inspect calls visit for n and, wherever visit returns true, for the nodes
// below. It enters function literals.
func Inspect(n Node, visit func(Node) bool) {
	var walk func(Node)
	walk = func(n Node) {
		if n != nil && visit(n) {
			n.children(walk)
		}
	}
	walk(n)
}

func each[T Node](visit func(Node), nodes ...T) {
	for _, n := range nodes {
		visit(n)
	}
}

func (*Const) children(func(Node))   {}
func (*Zero) children(func(Node))    {}
func (*Local) children(func(Node))   {}
func (*Global) children(func(Node))  {}
func (*FuncRef) children(func(Node)) {}
func (*Blank) children(func(Node))   {}
func (*Branch) children(func(Node))  {}
func (*Label) children(func(Node))   {}

func (n *Opaque) children(v func(Node))    { each(v, n.Parts...) }
func (n *MethodRef) children(v func(Node)) { v(n.X) }
func (n *Closure) children(v func(Node))   { v(n.Func.Body) }
func (n *FieldRef) children(v func(Node))  { v(n.X) }
func (n *Index) children(v func(Node))     { each(v, n.X, n.Key) }
func (n *SliceOf) children(v func(Node))   { each(v, n.X, n.Low, n.High, n.Max) }
func (n *Addr) children(v func(Node))      { v(n.X) }
func (n *Deref) children(v func(Node))     { v(n.X) }
func (n *Not) children(v func(Node))       { v(n.X) }
func (n *Binary) children(v func(Node))    { each(v, n.X, n.Y) }
func (n *Recv) children(v func(Node))      { v(n.X) }
func (n *Convert) children(v func(Node))   { v(n.X) }
func (n *Box) children(v func(Node))       { v(n.X) }
func (n *Assert) children(v func(Node))    { v(n.X) }
func (n *StructLit) children(v func(Node)) { each(v, n.Values...) }
func (n *ListLit) children(v func(Node))   { each(v, n.Values...) }
func (n *MapLit) children(v func(Node))    { each(v, n.Keys...); each(v, n.Values...) }
func (n *Call) children(v func(Node))      { v(n.Fun); each(v, n.Args...) }
func (n *Builtin) children(v func(Node))   { each(v, n.Args...) }

func (n *Block) children(v func(Node))  { each(v, n.List...) }
func (n *Do) children(v func(Node))     { v(n.X) }
func (n *Assign) children(v func(Node)) { each(v, n.Left...); each(v, n.Right...) }
func (n *If) children(v func(Node))     { each[Node](v, n.Cond, n.Then, n.Else) }
func (n *For) children(v func(Node))    { each[Node](v, n.Cond, n.Body, n.Post) }
func (n *Range) children(v func(Node))  { each[Node](v, n.X, n.Key, n.Value, n.Body) }
func (n *Return) children(v func(Node)) { each(v, n.Values...) }
func (n *Go) children(v func(Node))     { v(n.Call) }
func (n *Defer) children(v func(Node))  { v(n.Call) }
func (n *Send) children(v func(Node))   { each(v, n.Chan, n.Value) }

func (n *Switch) children(v func(Node)) {
	v(n.Tag)
	for _, c := range n.Cases {
		each(v, c.Values...)
		v(c.Body)
	}
}

func (n *Select) children(v func(Node)) {
	for _, c := range n.Clauses {
		each(v, c.Chan, c.Value)
		each(v, c.Left...)
		v(c.Body)
	}
	if n.Default != nil {
		v(n.Default)
	}
}
