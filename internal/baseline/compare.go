package baseline

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
)

// An Outcome is a report held against a baseline.
type Outcome struct {
	// Fresh has the findings and skips that the baseline does not accept.
	Fresh finding.Report
	// Outgrown says, by their index in Fresh, how the findings that have an entry go beyond it.
	Outgrown map[int]string
	// Stale has the entries whose fault or skip is gone, with their paths in the file system.
	Stale Baseline
	// Pruned is the baseline without those, and without the variants that have lost their fault.
	Pruned Baseline
}

// A Scope says where a run would have found any fault of a rule, or any skip if
// the rule is empty. Only there does a missing one mean that it is gone.
type Scope func(file string, rule finding.Rule) bool

// A candidate is a finding, as the entry that would accept it.
type candidate struct {
	Entry
	Pos      finding.Position
	Related  []finding.Related
	subjects []string
	// inOverlay is true if a variant of it is a Kustomize overlay.
	inOverlay bool
	// paired is true once an entry is known to be about this fault, and accepted if that one covers it.
	paired, accepted bool
	entry            Entry
}

type key struct {
	file    string
	rule    finding.Rule
	subject string
}

// A comparison pairs entries with findings. No entry serves two.
type comparison struct {
	Baseline
	repo       *Repository
	candidates []*candidate
	// partners has the finding that each entry is about, or nil.
	partners []*candidate
	byKey    map[key][]int
	// margins has the findings that may be an overrun which has shrunk, by file and subject.
	margins map[key][]*candidate
}

// Compare holds a report against b.
func (b Baseline) Compare(report finding.Report, repo *Repository, scope Scope) Outcome {
	if !b.HoldsSkips() {
		repo = NewRepository(repo.fsys, ".")
	}
	c := newComparison(b, report.Findings, repo)
	c.pairByName()
	if b.HoldsSkips() {
		c.pairMoved()
	}
	c.pairShrunk()

	out := Outcome{Pruned: Baseline{Version: b.Version}, Outgrown: map[int]string{}}
	for i, f := range report.Findings {
		if now := c.candidates[i]; !now.accepted {
			if now.paired {
				out.Outgrown[len(out.Fresh.Findings)] = c.shortfall(now)
			}
			out.Fresh.Findings = append(out.Fresh.Findings, f)
		}
	}
	var skipInUse []bool
	out.Fresh.Skipped, skipInUse = repo.pairSkips(b.Skipped, report.Skipped)
	// What a new skip or an error hides may be the very fault that an entry is for.
	var newSkips blindSpots
	if b.HoldsSkips() {
		newSkips = repo.blindSpotsOf(out.Fresh.Skipped)
	}
	isChecked := func(e Entry) bool {
		return len(report.Errors) == 0 && !newSkips.mayHide(e) && scope(repo.actual(e.File), e.Rule)
	}
	for i, e := range b.Findings {
		switch {
		case !isChecked(e):
		case c.partners[i] == nil:
			e.File = repo.actual(e.File)
			out.Stale.Findings = append(out.Stale.Findings, e)
			continue
		default:
			e = c.narrowed(e, c.partners[i])
		}
		out.Pruned.Findings = append(out.Pruned.Findings, e)
	}
	for i, s := range b.Skipped {
		if skipInUse[i] || !isChecked(Entry{File: s.File}) {
			out.Pruned.Skipped = append(out.Pruned.Skipped, s)
		} else {
			s.File = repo.actual(s.File)
			out.Stale.Skipped = append(out.Stale.Skipped, s)
		}
	}
	return out
}

func newComparison(b Baseline, findings []finding.Finding, repo *Repository) *comparison {
	c := &comparison{
		Baseline: b, repo: repo, partners: make([]*candidate, len(b.Findings)), byKey: map[key][]int{}, margins: map[key][]*candidate{},
	}
	for i, e := range b.Findings {
		k := key{e.File, e.Rule, e.Subject}
		c.byKey[k] = append(c.byKey[k], i)
	}
	for _, f := range findings {
		now := &candidate{Entry: repo.entryOf(f), Pos: f.Pos, Related: f.Related}
		for _, subject := range append([]string{f.Subject}, f.OtherSubjects...) {
			now.subjects = append(now.subjects, validText(subject))
		}
		now.inOverlay = slices.ContainsFunc(f.Occurrences, func(o finding.Occurrence) bool { return o.Root != "" && o.Variant == o.Root })
		c.candidates = append(c.candidates, now)
		if f.Rule == finding.GraceMargin {
			k := key{file: now.File, subject: now.Subject}
			c.margins[k] = append(c.margins[k], now)
		}
	}
	return c
}

// pairByName uses up the tightest entry that covers each finding, leaving the looser ones for worse faults.
func (c *comparison) pairByName() {
	// The entry of a fault that has grown does not accept it, but is not stale either.
	for _, mustCover := range []bool{true, false} {
		for _, now := range c.candidates {
			if now.paired {
				continue
			}
			// The first format has an entry for each program that shares a fault.
			for _, subject := range now.subjects {
				if !now.paired || !c.HoldsSkips() {
					c.pair(now, c.byKey[key{now.File, now.Rule, subject}], func(e Entry) bool { return !mustCover || c.covers(e, now) })
				}
			}
		}
	}
}

func (c *comparison) pairMoved() {
	// A fault that has a new name has kept its code or its call, unless it has stayed in its file.
	near := map[key][]int{}
	keys := func(e Entry) []key {
		return []key{{file: e.File, rule: e.Rule}, {rule: e.Rule, subject: e.Subject}, {file: e.Code, rule: e.Rule, subject: path.Ext(e.File)}}
	}
	for i, e := range c.Findings {
		if c.partners[i] == nil && (path.Ext(e.File) == ".go" || c.repo.isGone(e.File)) {
			for _, k := range keys(e) {
				near[k] = append(near[k], i)
			}
		}
	}
	for _, mustCover := range []bool{true, false} {
		for _, now := range c.candidates {
			for _, k := range keys(now.Entry) {
				if !now.paired {
					c.pair(now, near[k], func(e Entry) bool { return c.repo.becomes(e, now) && (!mustCover || c.covers(e, now)) })
				}
			}
		}
	}
}

// pair gives a finding the first of some entries that is free and fits.
func (c *comparison) pair(now *candidate, entries []int, fits func(Entry) bool) {
	for _, i := range entries {
		if c.partners[i] == nil && fits(c.Findings[i]) {
			c.partners[i], now.entry = now, c.Findings[i]
			now.paired, now.accepted = true, now.accepted || c.covers(now.entry, now)
			return
		}
	}
}

// pairShrunk accepts the overruns that have shrunk into the margin: an improvement must not fail the run.
func (c *comparison) pairShrunk() {
	for _, now := range c.candidates {
		if now.accepted || now.Rule != finding.GraceMargin {
			continue
		}
		own := c.byKey[key{now.File, now.Rule, now.Subject}]
		for _, i := range c.byKey[key{now.File, finding.GraceTooShort, now.Subject}] {
			over := c.Findings[i]
			// Other variants may still overrun, or have been in the margin all along.
			shrunk := func(v Variant) bool {
				return c.holds(over, now, v, func(was Limit) bool { return !c.HoldsSkips() || v.Severity <= was.Severity }) ||
					slices.ContainsFunc(own, func(j int) bool { return c.holds(c.Findings[j], now, v, v.within) })
			}
			if (c.partners[i] == nil || len(over.Variants) > 1) && all(variantsOf(now.Entry), shrunk) {
				if now.accepted = true; c.partners[i] == nil {
					c.partners[i] = now
				}
				break
			}
		}
	}
}

// covers reports whether a finding is no worse than its entry, in any variant.
func (c *comparison) covers(e Entry, now *candidate) bool {
	if !c.HoldsSkips() {
		return now.ExcessSeconds <= e.ExcessSeconds
	}
	return all(variantsOf(now.Entry), func(v Variant) bool { return c.holds(e, now, v, v.within) })
}

// shortfall says why a finding's own entry does not cover it.
func (c *comparison) shortfall(now *candidate) string {
	for _, v := range variantsOf(now.Entry) {
		where := ""
		if v.Source != "" {
			where = " for " + strings.TrimSuffix(v.Source+" + "+v.With, " + ")
		}
		switch {
		case !c.holds(now.entry, now, v, func(Limit) bool { return true }):
			return "the baseline accepts it, but not" + cmp.Or(where, " for every way to deploy it")
		case c.HoldsSkips() && !c.holds(now.entry, now, v, func(was Limit) bool { return v.Severity <= was.Severity }):
			return "the baseline accepts it only at a lower severity" + where
		}
	}
	return "the baseline accepts only a smaller overrun"
}

// holds reports whether an entry was written for a variant of a finding, with a limit that passes a test.
func (c *comparison) holds(e Entry, now *candidate, v Variant, test func(Limit) bool) bool {
	// A fault of the code under any setting includes that under one.
	if !c.HoldsSkips() || len(e.Variants) == 0 && path.Ext(e.File) == ".go" {
		return test(e.Limit)
	}
	return slices.ContainsFunc(variantsOf(e), func(was Variant) bool {
		return test(was.Limit) && (was.Source == "") == (v.Source == "") && (was.Source == "" || c.repo.isSame(e, was, now, v))
	})
}

func (l Limit) within(limit Limit) bool {
	return l.Severity <= limit.Severity && l.ExcessSeconds <= limit.ExcessSeconds
}

// variantsOf gives a fault that needs no variant one with no name.
func variantsOf(e Entry) []Variant {
	if len(e.Variants) == 0 {
		return []Variant{{Limit: e.Limit}}
	}
	return e.Variants
}

// narrowed returns an entry without the variants that no longer have its fault, so that it cannot come back to them unseen.
func (c *comparison) narrowed(e Entry, partner *candidate) Entry {
	users := append([]*candidate{partner}, c.margins[key{file: e.File, subject: e.Subject}]...)
	kept := slices.DeleteFunc(slices.Clone(e.Variants), func(was Variant) bool {
		return !slices.ContainsFunc(users, func(now *candidate) bool {
			return slices.ContainsFunc(now.Variants, func(is Variant) bool { return c.repo.isSame(e, was, now, is) })
		})
	})
	// With none, it would accept more.
	if len(kept) > 0 {
		e.Variants = kept
	}
	return e
}

// pairSkips returns the skips that no entry accepts, and which entries are in use.
func (r *Repository) pairSkips(entries []Skip, skips []finding.Skip) (fresh []finding.Skip, inUse []bool) {
	inUse = make([]bool, len(entries))
	free := map[Skip][]int{}
	for i, e := range entries {
		e.Code = ""
		free[e] = append(free[e], i)
	}
	fresh = slices.DeleteFunc(slices.Clone(skips), func(s finding.Skip) bool {
		now := r.skipOf(s)
		now.Code = ""
		if len(free[now]) == 0 {
			return false
		}
		inUse[free[now][0]], free[now] = true, free[now][1:]
		return true
	})
	near := map[string][]int{}
	for i, e := range entries {
		if !inUse[i] {
			near[e.File], near[e.Code] = append(near[e.File], i), append(near[e.Code], i)
		}
	}
	return slices.DeleteFunc(fresh, func(s finding.Skip) bool {
		now := r.skipOf(s)
		for _, i := range slices.Concat(near[now.File], near[now.Code]) {
			if !inUse[i] && r.skipBecomes(entries[i], now) {
				inUse[i] = true
				return true
			}
		}
		return false
	}), inUse
}

func all[T any](list []T, test func(T) bool) bool {
	return !slices.ContainsFunc(list, func(element T) bool { return !test(element) })
}
