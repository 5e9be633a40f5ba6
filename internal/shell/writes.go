package shell

import (
	"slices"
	"strings"
)

// Writes returns the absolute paths that a command is seen to write, change or remove.
func (c *Command) Writes() []string {
	paths := slices.Clone(c.outputs)
	if len(c.Args) == 0 {
		return paths
	}
	var operands []string
	inPlace := false
	for i, w := range c.Args[1:] {
		switch before := c.Args[i].Text; {
		case strings.HasPrefix(w.Text, "-"):
			inPlace = inPlace || strings.HasPrefix(w.Text, "--in") || !strings.HasPrefix(w.Text, "--") && strings.Contains(w.Text, "i")
		case before == "-o" || before == "-O" || before == "--out" || before == "--output":
			paths = append(paths, Resolve(c.Dir, w.Text))
		default:
			operands = append(operands, Resolve(c.Dir, w.Text))
		}
	}
	switch c.Args[0].Base() {
	case "rm", "tee", "mv", "touch":
		paths = append(paths, operands...)
	case "sed", "yq", "perl":
		if inPlace {
			paths = append(paths, operands...)
		}
	case "cp", "ln", "install":
		paths = append(paths, operands[max(len(operands)-1, 0):]...)
	}
	return paths
}
