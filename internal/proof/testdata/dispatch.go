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
	"syscall"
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
