package judge

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"spanledger/internal/outbound"
	"spanledger/schema"
)

const (
	maxReplyBytes = 4 << 20
	// maxTokens is far above any real request's usage.
	maxTokens = 100_000_000
	peer      = "the model server"
	// replySchema asks for the reason first, so that the score can follow from it.
	replySchema = `{"type": "object", "additionalProperties": false, "required": ["reason", "score"],
"properties": {"reason": {"type": "string"}, "score": {"type": "integer", "enum": [1, 2, 3, 4, 5]}}}`
)

// errorCode is the only kind of text from a refusal that is repeated. Its message may quote the key or the prompt.
var errorCode = regexp.MustCompile(`^[a-z]+(_[a-z]+){0,7}$`)

// Blame says whose fault a failure is, and so what should follow.
type Blame int

const (
	// TheRequest will fail in the same way again.
	TheRequest Blame = iota
	// Either may be this request's fault or the server's, so it is worth a few more tries.
	Either
	// TheServer is busy or away, whatever it is asked.
	TheServer
	// TheSettings are wrong, such as the key or the address.
	TheSettings
)

// Failure is a request that brought no reply. Its text names no address, secret or content.
type Failure struct {
	Message    string
	Blame      Blame
	RetryAfter time.Duration
}

func (f *Failure) Error() string { return f.Message }

// Reply is what a request brought.
type Reply struct {
	Text string
	// Cut is true if the reply ended at the limit on output.
	Cut bool
	// Usage is nil if the server may have done work that it did not report.
	Usage *schema.Usage
	// Cost is what the server says it charged, if it does.
	Cost *schema.Money
}

// Ask sends a prompt once, to the model's own address and with no setting from the environment. The model must have
// its defaults.
func (m Model) Ask(ctx context.Context, prompt Prompt) (Reply, *Failure) {
	var sent atomic.Bool
	request, err := m.request(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteHeaders: func() { sent.Store(true) }}), prompt)
	free := Reply{Usage: &schema.Usage{}}
	if err != nil {
		return free, &Failure{Message: peer + "'s address is not valid", Blame: TheSettings}
	}
	response, err := outbound.Client(*m.Timeout).Do(request)
	var body []byte
	if err == nil {
		defer response.Body.Close()
		body, err = io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
	}
	switch {
	case err != nil && !sent.Load():
		return free, &Failure{Message: "cannot reach " + peer + ": " + outbound.Anonymous(err, "the server").Error(), Blame: TheServer}
	case err != nil:
		return Reply{}, &Failure{Message: outbound.Anonymous(err, peer).Error(), Blame: Either}
	case response.StatusCode == http.StatusGatewayTimeout:
		return Reply{}, m.refusal(response, body)
	case response.StatusCode/100 != 2:
		return free, m.refusal(response, body)
	}
	return readReply(body)
}

func (m Model) request(ctx context.Context, prompt Prompt) (*http.Request, error) {
	type object = map[string]any
	body := object{"model": m.Model, "messages": []object{{"role": "system", "content": prompt.System}, {"role": "user", "content": prompt.User}}}
	if m.Reasoning {
		body["max_completion_tokens"] = *m.MaxOutputTokens
	} else {
		body["max_tokens"], body["temperature"] = *m.MaxOutputTokens, 0
	}
	switch m.ResponseFormat {
	case formatSchema:
		body["response_format"] = object{"type": formatSchema, formatSchema: object{"name": "verdict", "strict": true, "schema": json.RawMessage(replySchema)}}
	case formatObject:
		body["response_format"] = object{"type": formatObject}
	}
	encoded, _ := json.Marshal(body)
	address, err := url.Parse(m.URL)
	if err != nil {
		return nil, err
	}
	const route = "/chat/completions"
	address.Path = strings.TrimSuffix(strings.TrimSuffix(address.Path, "/"), route) + route
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address.String(), bytes.NewReader(encoded))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "User-Agent": {"spanledger"}}
	if m.APIKey != "" {
		request.Header.Set("Authorization", "Bearer "+m.APIKey)
	}
	for name, value := range m.Headers {
		request.Header.Set(name, value)
	}
	return request, nil
}

func (m Model) refusal(response *http.Response, body []byte) *Failure {
	status := response.StatusCode
	f := &Failure{Message: fmt.Sprintf("%s answered %d", peer, status), RetryAfter: outbound.RetryAfter(response.Header)}
	code := cmp.Or(gjson.GetBytes(body, "error.code").Str, gjson.GetBytes(body, "error.type").Str)
	if errorCode.MatchString(code) && len(code) <= 64 && !strings.Contains(fmt.Sprint(m.APIKey, m.Headers, m.URL), code) {
		f.Message += " (" + code + ")"
	}
	switch {
	case status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable || status == 529:
		f.Blame = TheServer
	case status >= 500 || status == http.StatusRequestTimeout || status == http.StatusConflict:
		f.Blame = Either
	case strings.HasPrefix(code, "unsupported_") || code == "model_not_found":
		f.Blame = TheSettings
	case !slices.Contains([]int{http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}, status):
		f.Blame = TheSettings
	}
	return f
}

func readReply(body []byte) (reply Reply, _ *Failure) {
	answer := gjson.ParseBytes(body)
	if gjson.ValidBytes(body) {
		reply = readUsage(answer.Get("usage"))
		if choice := answer.Get("choices.0"); choice.Get("message").IsObject() {
			reply.Text, reply.Cut = choice.Get("message.content").Str, choice.Get("finish_reason").Str == "length"
			return reply, nil
		}
	}
	return reply, &Failure{Message: peer + "'s answer is not a chat completion", Blame: Either}
}

func readUsage(usage gjson.Result) (reply Reply) {
	count := func(path string) int64 { return int64(min(max(usage.Get(path).Num, 0), maxTokens)) }
	input := count("prompt_tokens")
	if input == 0 {
		return reply
	}
	// Some servers leave reasoning out of the completion's tokens, but not out of the total.
	output := max(count("completion_tokens"), count("total_tokens")-input)
	reply.Usage = &schema.Usage{
		Input: input, CacheRead: min(count("prompt_tokens_details.cached_tokens"), input),
		Output: output, Reasoning: min(count("completion_tokens_details.reasoning_tokens"), output),
	}
	if cost := usage.Get("cost"); cost.Type == gjson.Number && cost.Num >= 0 && cost.Num < 1e6 {
		reply.Cost = new(schema.Money(math.Round(cost.Num * float64(schema.Dollar))))
	}
	return reply
}
