// Package access decides who may do what, and in which project.
package access

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"slices"

	"spanledger/schema"
)

// Scope is something that a key may do.
type Scope string

const (
	// Ingest sends data to the key's project.
	Ingest Scope = "ingest"
	// Read sees the project's data.
	Read Scope = "read"
	// Admin changes things in the project, and includes Ingest and Read.
	Admin Scope = "admin"
	// Monitor sees the service's own metrics. They cover all projects, so Admin does not include it.
	Monitor Scope = "monitor"
)

const idLength = 12

var secretForm = regexp.MustCompile(`^sl_[a-zA-Z0-9]{26,128}$`)

// NewSecret makes a key, of 130 random bits.
func NewSecret() string { return "sl_" + rand.Text() }

func hashOf(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

func allows(key schema.Key, scope Scope) bool {
	return slices.Contains(key.Scopes, string(scope)) || scope != Monitor && slices.Contains(key.Scopes, string(Admin))
}
