package model

import "github.com/gracelint/gracelint/internal/interp"

// observe sees every call that has no code, before any model does. It reports true if it has answered the call.
func (c *call) observe() (interp.Value, bool) { return nil, false }
