// This file joins all the examples into one program, since linking is what takes
// time. The test adds their main functions to examples.
package main

import (
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"
)

var examples = map[string]func(){}

func main() {
	sql.Register("postgres", database{})
	switch os.Getenv("CIRCUMSTANCE") {
	case "busy":
		go func() {
			for {
			}
		}()
	case "nginx":
		if os.Args[0] == "nginx" {
			serveAsChild()
			return
		}
		// The only nginx that the example can find is this program.
		self, _ := os.Executable()
		os.Symlink(self, filepath.Join(os.Getenv("GOTMPDIR"), "nginx"))
		os.Setenv("PATH", os.Getenv("GOTMPDIR"))
	case "watched":
		seen := make(chan os.Signal, 1)
		signal.Notify(seen, syscall.SIGTERM)
		go func() {
			<-seen
			signal.Stop(seen) // returns once every subscriber has been offered the signal
			fmt.Println("signal delivered")
		}()
	}
	examples[os.Getenv("EXAMPLE")]()
}

func serveAsChild() {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM)
	srv := newServer()
	go serve(srv)
	select {
	case <-signals:
	case <-time.After(3 * time.Minute): // its parent has been killed
	}
	drain(srv)
}

// A database prints each statement that it is given.
type database struct{}

func (database) Open(string) (driver.Conn, error)    { return database{}, nil }
func (database) Close() error                        { return nil }
func (database) Begin() (driver.Tx, error)           { return nil, errors.ErrUnsupported }
func (database) Prepare(string) (driver.Stmt, error) { return nil, errors.ErrUnsupported }

func (database) Exec(statement string, _ []driver.Value) (driver.Result, error) {
	fmt.Println(statement)
	return driver.ResultNoRows, nil
}
