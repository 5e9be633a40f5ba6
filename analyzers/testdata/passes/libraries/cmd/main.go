package main

import "example.com/passes/libraries/used"

func main() { println(used.Name()) }
