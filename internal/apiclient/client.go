// Package apiclient calls the REST API for the command line. Every error that it returns is one line.
package apiclient

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"unicode"

	"spanledger/internal/tlsconfig"
)

// Flags are the command-line flags that choose an API and a project. Embed them in a kong command.
type Flags struct {
	API     string `name:"api" env:"SPANLEDGER_API" default:"http://127.0.0.1:8080" placeholder:"URL" help:"Where the API is (default: ${default})."`
	Project string `placeholder:"NAME" help:"The project to use, instead of the server's default."`
	Key     string `env:"SPANLEDGER_KEY" placeholder:"KEY" help:"The API key. The variable keeps it out of process lists."`
	CAFile  string `name:"ca-file" env:"SPANLEDGER_CA_FILE" placeholder:"FILE" help:"PEM file of the authorities to trust, in place of the system's."`
}

// Client calls one API, within one project.
type Client struct {
	base    *url.URL
	project string
	key     string
	http    *http.Client
}

// New checks the address, which may be a bare host and port.
func New(flags Flags) (*Client, error) {
	address := flags.API
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	base, err := url.Parse(address)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, errors.New("--api must be a URL such as http://127.0.0.1:8080")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	if transport.TLSClientConfig, err = (tlsconfig.Config{Enabled: true, CAFile: flags.CAFile}).Build(); err != nil {
		return nil, fmt.Errorf("--ca-file: %w", err)
	}
	return &Client{base: base, project: flags.Project, key: strings.TrimSpace(flags.Key), http: &http.Client{Transport: transport}}, nil
}

// Page is the address of a built-in page, such as "/traces", without any password that the API's address holds.
func (c *Client) Page(path string, params url.Values) string {
	page := c.address(path, params)
	page.User = nil
	return page.String()
}

// address adds the project, and leaves out empty parameters.
func (c *Client) address(path string, params url.Values) *url.URL {
	sent := url.Values{}
	for name := range params {
		if params.Get(name) != "" {
			sent[name] = params[name]
		}
	}
	if c.project != "" {
		sent.Set("project", c.project)
	}
	target := c.base.JoinPath(path)
	target.RawQuery = sent.Encode()
	return target
}

// Error is an answer other than a success.
type Error struct {
	Status int
	Detail string
}

func (e *Error) Error() string { return e.Detail }

// Get decodes the answer of a route, such as "/metrics", which is given without /api/v1.
func (c *Client) Get(ctx context.Context, route string, params url.Values, into any) error {
	return c.Do(ctx, http.MethodGet, route, params, nil, into)
}

// Do sends body, unless it is nil, as JSON, and decodes the answer, unless into is nil. Empty parameters are left out.
func (c *Client) Do(ctx context.Context, method, route string, params url.Values, body, into any) error {
	return c.exchange(ctx, method, route, params, body, func(response *http.Response) error {
		if into == nil {
			return nil
		}
		decoder := json.NewDecoder(response.Body)
		decoder.UseNumber()
		if err := decoder.Decode(into); err != nil {
			return fmt.Errorf("cannot read the answer of %s (is that Spanledger's API?): %w", c.base.Redacted(), err)
		}
		return nil
	})
}

// Copy writes the answer of a route as it is, and reports whether that is a list which was cut short.
func (c *Client) Copy(ctx context.Context, route string, params url.Values, out io.Writer) (cut bool, err error) {
	err = c.exchange(ctx, http.MethodGet, route, params, nil, func(response *http.Response) error {
		cut = response.Header.Get("Spanledger-Cut") == "true"
		_, err := io.Copy(out, response.Body)
		return err
	})
	return cut, err
}

func (c *Client) exchange(ctx context.Context, method, route string, params url.Values, body any, read func(*http.Response) error) error {
	request, err := c.newRequest(ctx, method, route, params, body)
	if err != nil {
		return err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return c.unreachable(ctx, err)
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return c.refusal(response)
	}
	return read(response)
}

func (c *Client) newRequest(ctx context.Context, method, route string, params url.Values, body any) (*http.Request, error) {
	var content bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&content).Encode(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.address("api/v1/"+route, params).String(), &content)
	if err == nil && c.key != "" {
		request.Header.Set("Authorization", "Bearer "+c.key)
	}
	if err == nil && body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	return request, err
}

func (c *Client) unreachable(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return fmt.Errorf("cannot trust the API at %s (name a private authority with --ca-file): %w", c.base.Redacted(), err)
	}
	return fmt.Errorf("cannot reach the API at %s (start it with `spanledger up`, or set --api): %w", c.base.Redacted(), err)
}

func (c *Client) refusal(response *http.Response) error {
	var problem struct {
		Detail string `json:"detail"`
	}
	if err := json.NewDecoder(response.Body).Decode(&problem); err != nil || problem.Detail == "" {
		problem.Detail = fmt.Sprintf("%s answered %s (is that Spanledger's API?)", c.base.Redacted(), response.Status)
	}
	return &Error{Status: response.StatusCode, Detail: Printable(problem.Detail)}
}

// Printable spells out the characters that would steer a terminal, break a line or reverse its direction.
func Printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			out.WriteString(strings.Trim(fmt.Sprintf("%+q", r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
