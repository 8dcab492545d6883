// Command folkmoot is the server and its command line.
package main

import (
	"os"

	"folkmoot/node/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
