package sources

import (
	"io"
	"log"
	"sync"

	"github.com/sirupsen/logrus"
)

// Helm writes its warnings to the standard logger, and Compose to that of logrus.
// Neither can be given another, so both are off while any Read runs.
var quiet struct {
	sync.Mutex
	readers          int
	standard, logrus io.Writer
}

func silenceLibraries() (restore func()) {
	quiet.Lock()
	defer quiet.Unlock()
	if quiet.readers++; quiet.readers == 1 {
		quiet.standard, quiet.logrus = log.Writer(), logrus.StandardLogger().Out
		log.SetOutput(io.Discard)
		logrus.SetOutput(io.Discard)
	}
	return func() {
		quiet.Lock()
		defer quiet.Unlock()
		if quiet.readers--; quiet.readers == 0 {
			log.SetOutput(quiet.standard)
			logrus.SetOutput(quiet.logrus)
		}
	}
}
