// Command spanledger runs Spanledger in one process, and is its command-line client.
package main

import "spanledger/internal/cli"

func main() { cli.Main("spanledger", "Exact analytics for LLM agents.", &cli.Spanledger{}) }
