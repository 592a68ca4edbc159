// Command generate writes the Grafana dashboards to dashboards/json. Run it from the repository's root.
package main

import (
	"log"
	"os"
	"path/filepath"

	"spanledger/dashboards"
)

func main() {
	files, err := dashboards.Files()
	if err != nil {
		log.Fatal(err)
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join("dashboards", "json", name), content, 0o644); err != nil {
			log.Fatal(err)
		}
	}
}
