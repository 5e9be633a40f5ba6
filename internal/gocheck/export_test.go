package gocheck

// CountRuns returns how many launches the program has been run under.
func (p *Program) CountRuns() (n int) {
	for _, stored := range p.launches.groups.Range {
		if group, ok := stored.(*alike[*launched]); ok {
			n += len(group.results)
		}
	}
	return n
}
