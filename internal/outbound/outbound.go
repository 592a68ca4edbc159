// Package outbound is for HTTP requests to addresses from the settings, which may hold secrets.
package outbound

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"syscall"
	"time"
)

// Client follows no redirect, so a request goes only where the settings say.
func Client(timeout time.Duration) *http.Client {
	return &http.Client{
		Timeout:       timeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// RetryAfter is how long an answer asks the sender to wait, or zero.
func RetryAfter(header http.Header) time.Duration {
	text := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(text, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(text); err == nil {
		return time.Until(at)
	}
	return 0
}

// Anonymous names the cause of a failed request to a peer in our own words, since the library's quote the address.
func Anonymous(err error, peer string) error {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return fmt.Errorf("%s's host name was not found", peer)
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("%s's certificate is not trusted, or is for another name", peer)
	}
	if netErr, ok := errors.AsType[net.Error](err); ok && netErr.Timeout() {
		return fmt.Errorf("%s did not answer in time", peer)
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return fmt.Errorf("the connection to %s failed", peer)
}
