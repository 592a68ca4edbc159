// Command ingester takes OTLP spans from Kafka, HTTP and gRPC, and writes them to ClickHouse.
package main

import "spanledger/internal/cli"

func main() { cli.Main("ingester", "Writes OTLP spans to ClickHouse.", &cli.Ingester{}) }
