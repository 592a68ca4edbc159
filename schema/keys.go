package schema

import (
	"fmt"
	"regexp"
	"time"
)

var projectName = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9._-]{0,63}$`)

// CheckProject refuses a name that no project can have.
func CheckProject(name string) error {
	if !projectName.MatchString(name) {
		return fmt.Errorf("%.80q is no project name: use up to 64 letters, digits, dots, dashes and underscores, starting with a letter or digit", name)
	}
	return nil
}

// Key is what is stored of an API key. The key itself is not.
type Key struct {
	Project, ID, Name string
	Scopes            []string
	// Hash is the key's SHA-256, in hex.
	Hash    string
	Created time.Time
	Revoked bool
}
