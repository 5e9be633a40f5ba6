package inputs

import (
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// The file of a stand-in position starts with one of these. No real file has a NUL in its name.
const (
	mark         = "\x00"
	nameMark     = mark + "name"
	hookMark     = mark + "hook"
	argumentMark = mark + "argument"
	variableMark = mark + "variable "
	linkerMark   = mark + "linker "
	fileMark     = mark + "file "
)

func isStandIn(pos finding.Position) bool { return strings.HasPrefix(pos.File, mark) }

func withStandIns(launch shutdown.Launch) shutdown.Launch {
	launch.Name.Pos, launch.PreStopPath.Pos = finding.Position{File: nameMark, Line: 1}, finding.Position{File: hookMark, Line: 1}
	launch.Args = slices.Clone(launch.Args)
	for i := range launch.Args {
		launch.Args[i].Pos = finding.Position{File: argumentMark, Line: i + 1}
	}
	linked := map[string]shutdown.Setting{}
	for name, s := range launch.Build.Variables {
		s.Pos = finding.Position{File: linkerMark + name, Line: 1}
		linked[name] = s
	}
	launch.Build.Variables = linked
	return launch
}

// Locate returns the place in launch that a stand-in position stands for. Any other position is returned as it is.
func Locate(launch shutdown.Launch, pos finding.Position) finding.Position {
	if !isStandIn(pos) {
		return pos
	}
	kind, name, _ := strings.Cut(pos.File, " ")
	switch {
	case kind == nameMark:
		return launch.Name.Pos
	case kind == hookMark:
		return launch.PreStopPath.Pos
	case kind == argumentMark && pos.Line <= len(launch.Args):
		return launch.Args[pos.Line-1].Pos
	case kind+" " == variableMark:
		return launch.Env[name].Pos
	case kind+" " == linkerMark:
		return launch.Build.Variables[name].Pos
	case kind+" " == fileMark && launch.Files != nil:
		if f, _ := launch.Files.Read(name); len(f.Lines) > 0 {
			return f.Lines[min(max(pos.Line, 1), len(f.Lines))-1]
		}
	}
	return finding.Position{}
}
