// Command model-server answers OpenAI chat completion requests from a script, so that the example agents run
// with no API key. It prints the usage of each answer as a line of JSON: an account that owes nothing to tracing.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"time"
)

func main() {
	address := flag.String("listen", "127.0.0.1:8090", "address to listen on")
	flag.Parse()
	listener, err := net.Listen("tcp", *address)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Fprintf(os.Stderr, "OPENAI_BASE_URL=http://%s/v1\n", listener.Addr())

	mux := http.NewServeMux()
	mux.Handle("POST /v1/chat/completions", &model{ledger: log.New(os.Stdout, "", 0)})
	log.Fatal((&http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}).Serve(listener))
}

// object is a JSON object of the OpenAI wire format.
type object = map[string]any

type request struct {
	Model    string `json:"model"`
	Messages []struct {
		Role string `json:"role"`
	} `json:"messages"`
	Stream        bool `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
}

type model struct {
	ledger *log.Logger
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var req request
	if err := json.NewDecoder(r.Body).Decode(&req); err != nil {
		http.Error(w, "the body is not a chat completion request: "+err.Error(), http.StatusBadRequest)
		return
	}
	answer := nextTurn(req)
	m.ledger.Print(encode(object{
		"model":             req.Model,
		"input_tokens":      answer.input,
		"cache_read_tokens": answer.cached,
		"output_tokens":     answer.output,
		"reasoning_tokens":  answer.reasoning,
		"tool_calls":        len(answer.tools),
	}))

	contentType, body := "application/json", completion(req, answer)
	if req.Stream {
		contentType, body = "text/event-stream", stream(req, answer)
	}
	w.Header().Set("Content-Type", contentType)
	if _, err := w.Write([]byte(body)); err != nil {
		log.Print(err)
	}
}

func encode(value object) string {
	text, _ := json.Marshal(value) // strings, numbers, slices and maps always encode
	return string(text)
}
