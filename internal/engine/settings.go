package engine

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"path/filepath"
	"text/template"
)

//go:embed config.xml users.xml
var templates embed.FS

const configFile = "config.xml"

// writeSettings writes ClickHouse's configuration into dir, replacing that of the last start.
func writeSettings(dir string, a access, extra string) error {
	parsed, err := template.ParseFS(templates, "*.xml")
	if err != nil {
		return err
	}
	values := map[string]string{
		"Dir":        dir,
		"Database":   Database,
		"Owner":      ownerUser,
		"OwnerHash":  fmt.Sprintf("%x", sha256.Sum256([]byte(a.Password))),
		"Reader":     readerUser,
		"ReaderHash": fmt.Sprintf("%x", sha256.Sum256([]byte(a.ReaderPassword))),
		"Extra":      extra,
	}
	for _, t := range parsed.Templates() {
		var text bytes.Buffer
		if err := t.Execute(&text, values); err != nil {
			return err
		}
		if err := writeSynced(filepath.Join(dir, t.Name()), &text, 0o600); err != nil {
			return err
		}
	}
	return nil
}
