package service

import (
	"slices"
	"time"

	"github.com/gracelint/gracelint/internal/dockerfile"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests"
)

// useSleepAction returns the fix that lets the kubelet do a failing hook's sleep, or nil.
// The sleep then counts, so the fix also raises each grace period that it would not fit in.
func (m *fixer) useSleepAction(s *Service) *finding.Fix {
	at := s.Container.PreStop.Pos
	return once(m.sleeps, at, func() *finding.Fix {
		fix := forAll(m.byHook[at], func(user *Service) *finding.Fix {
			// An overlay may have changed the length alone.
			if s.hook.meant == 0 || plainSleep(user.Container.PreStop.Command) != s.hook.meant {
				return nil
			}
			return m.editor.UseSleepAction(user.Workload, user.Container, s.hook.meant)
		})
		return m.withRoom(fix, m.byHook[at], nil)
	})
}

// A delayFix sets a hook to the longest sleep that any of its variants has asked for.
// Their findings share the fix, so that it changes for all when one asks for more.
type delayFix struct {
	sleep time.Duration
	fix   *finding.Fix
}

func (m *fixer) delay(at finding.Position, sleep time.Duration, build func(sleep time.Duration) *finding.Fix) *finding.Fix {
	sleep = (sleep + time.Second - 1).Truncate(time.Second)
	d := m.delays[at]
	if d == nil {
		d = &delayFix{sleep, build(sleep)}
		m.delays[at] = d
	}
	if d.fix != nil && sleep > d.sleep {
		longer := build(sleep)
		if longer == nil {
			return nil
		}
		d.sleep, *d.fix = sleep, *longer
	}
	return d.fix
}

// addDelay returns the fix that has a container wait before it closes its listener, or nil.
func (m *fixer) addDelay(s *Service, want time.Duration) *finding.Fix {
	if s.Program == nil {
		return nil // It may wait by itself.
	}
	return m.raiseDelay(s, want, 0)
}

// raiseDelay returns the fix that adds the missing time to a container's hook, and to the grace period if it must, or nil.
func (m *fixer) raiseDelay(s *Service, want, has time.Duration) *finding.Fix {
	hook := s.Container.PreStop
	if hook == nil {
		users := m.byContainer[s.Container.Pos]
		return m.delay(s.Container.Pos, want-has, func(sleep time.Duration) *finding.Fix { return m.addSleep(users, sleep) })
	}
	return m.delay(hook.Pos, s.hook.waits.Total+want-has, func(sleep time.Duration) *finding.Fix {
		users, g := m.byHook[hook.Pos], growth{}
		for _, user := range users {
			if user.hook.waits.Total != s.hook.waits.Total {
				return nil
			}
			g[user] = sleep - user.hook.waits.Total
		}
		return m.withRoom(forAll(users, func(user *Service) *finding.Fix { return m.editor.SetSleep(user.Workload, user.Container, sleep) }), users, g)
	})
}

// addSleep gives a hook to the variants of a container that have none.
func (m *fixer) addSleep(variants []*Service, sleep time.Duration) *finding.Fix {
	kind, ok := sleepKind(variants)
	if !ok {
		return nil
	}
	users, g := slices.DeleteFunc(slices.Clone(variants), func(s *Service) bool { return s.Container.PreStop != nil }), growth{}
	for _, s := range users {
		g[s] = sleep
	}
	return m.withRoom(forAll(users, func(s *Service) *finding.Fix { return m.editor.AddSleep(s.Workload, s.Container, kind, sleep) }), users, g)
}

// sleepKind picks the handler that works in every variant of a container. A variant's
// own hook is merged with the new one, and Kubernetes refuses a hook with two handlers.
func sleepKind(variants []*Service) (manifests.HookKind, bool) {
	exec, action := true, true
	for _, s := range variants {
		if hook := s.Container.PreStop; hook != nil {
			exec, action = exec && hook.Kind == manifests.HookExec, action && hook.Kind == manifests.HookSleep
		} else {
			exec, action = exec && s.Image.Has("sleep") == dockerfile.Present, action && s.Workload.HasSleepAction()
		}
	}
	if exec {
		return manifests.HookExec, true
	}
	return manifests.HookSleep, action
}
