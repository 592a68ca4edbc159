// Command api serves Spanledger's REST API, and evaluates alerts.
package main

import "spanledger/internal/cli"

func main() { cli.Main("api", "Serves Spanledger's REST API, and evaluates alerts.", &cli.API{}) }
