package app

import (
	"regexp"
	"strings"
	"testing"

	"spanledger/pipeline/receiver"
)

func TestTheBannerNamesThePages(t *testing.T) {
	var banner strings.Builder
	p := &Process{config: DefaultConfig()}
	p.announce(&banner, ingestion{receiver: &receiver.Receiver{}}, false)
	if !regexp.MustCompile(`Pages +http://127\.0\.0\.1:8080/\n +API +http://127\.0\.0\.1:8080\n`).MatchString(banner.String()) {
		t.Errorf("the banner is\n%s", banner.String())
	}
}
