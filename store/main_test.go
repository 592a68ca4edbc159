package store

import (
	"testing"

	"spanledger/internal/chtest"
)

func TestMain(m *testing.M) { chtest.Main(m) }
