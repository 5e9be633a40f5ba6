package service

// judge runs every rule that applies to a container, or to an image with none.
func (v *merger) judge(s *Service, m *fixer) {
	v.Skipped, v.Errors = append(v.Skipped, s.Launch.Skipped...), append(v.Errors, s.Launch.Errors...)
	for _, f := range s.Launch.Findings {
		v.add(s, &f)
	}
	v.add(s, s.stopSignalMismatch())
	if s.Container == nil {
		return
	}
	if f := s.graceFinding(); f != nil {
		f.Fix = m.raiseGrace(f.Pos)
		v.add(s, f)
	}
	if f := s.preStopCannotRun(); f != nil {
		f.Fix = m.useSleepAction(s)
		v.add(s, f)
	}
	if d, known := s.delay(); known {
		if f := s.noDrainDelay(d); f != nil {
			f.Fix = m.addDelay(s, d.want)
			v.add(s, f)
		}
		if f := s.drainDelayTooShort(d); f != nil {
			f.Fix = m.raiseDelay(s, d.want, d.has)
			v.add(s, f)
		}
	}
	v.add(s, s.noReadinessProbe())
	v.add(s, s.rolloutGap())
	v.add(s, s.readinessNotFlipped())
}
