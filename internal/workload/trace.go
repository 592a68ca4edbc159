package workload

import (
	"encoding/binary"
	"strconv"
	"time"

	"spanledger/schema"
)

// OTLP's span kinds.
const (
	internal = 1
	server   = 2
	client   = 3
)

// trace is what agent runs and service requests share: a root, and children that follow one another.
type trace struct {
	*generator
	next  schema.Span
	root  schema.SpanID
	began int64
}

func (g *generator) newTrace(origin *schema.Origin, start int64) trace {
	t := trace{generator: g, root: g.spanID(), began: start}
	t.next.Origin, t.next.End = origin, start
	binary.BigEndian.PutUint64(t.next.TraceID[:], g.random.Uint64())
	binary.BigEndian.PutUint64(t.next.TraceID[8:], g.random.Uint64())
	return t
}

func (g *generator) spanID() (id schema.SpanID) {
	binary.BigEndian.PutUint64(id[:], g.random.Uint64()|1)
	return id
}

func (t *trace) due() int64         { return t.next.End }
func (t *trace) span() *schema.Span { return &t.next }

func (t *trace) child(name string, kind uint8, average time.Duration) {
	start := t.next.End + t.around(int64(time.Millisecond))
	t.reset(name, kind, start, start+t.around(int64(average)))
	t.next.SpanID, t.next.ParentID = t.spanID(), t.root
}

func (t *trace) finish(name string, kind uint8) {
	t.reset(name, kind, t.began, t.next.End+t.around(int64(time.Millisecond)))
	t.next.SpanID = t.root
}

func (t *trace) finished() bool { return t.next.SpanID == t.root }

func (t *trace) reset(name string, kind uint8, start, end int64) {
	t.next = schema.Span{
		Origin: t.next.Origin, TraceID: t.next.TraceID, Attrs: t.next.Attrs[:0],
		Name: name, SpanKind: kind, Start: start, End: end,
	}
}

func (t *trace) text(key, value string) {
	t.next.Attrs = append(t.next.Attrs, schema.Attr{Key: key, Value: schema.String(value)})
}

func (t *trace) number(key string, value int64) {
	t.next.Attrs = append(t.next.Attrs, schema.Attr{Key: key, Value: schema.Int(value)})
}

func (t *trace) id(prefix string) string { return prefix + strconv.FormatUint(t.random.Uint64(), 36) }

// request is a plain service trace: an HTTP request, with database calls and requests of its own.
type request struct {
	trace
	left int
}

var (
	routes  = []string{"/api/orders", "/api/cart", "/api/search", "/api/users", "/api/products", "/api/checkout"}
	queries = []string{
		"SELECT id, status, total FROM orders WHERE customer_id = $1 ORDER BY created_at DESC LIMIT 20",
		"UPDATE carts SET updated_at = now() WHERE id = $1",
		"SELECT p.id, p.name, s.count FROM products p JOIN stock s ON s.product_id = p.id WHERE p.id = ANY($1)",
	}
)

func (g *generator) newRequest(start int64) run {
	r := &request{trace: g.newTrace(pick(g, g.exporters.services), start), left: 3 + g.random.IntN(9)}
	g.totals.AllSpans += int64(r.left) + 1
	r.advance()
	return r
}

func (r *request) advance() bool {
	if r.finished() {
		return false
	}
	route := pick(r.generator, routes)
	switch r.left--; {
	case r.left < 0:
		r.finish("GET "+route+"/{id}", server)
		r.http(route)
		r.text("http.route", route+"/{id}")
		r.text("user_agent.original", "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 Chrome/131.0.0.0")
	case r.chance(3):
		r.child("GET", client, 30*time.Millisecond)
		r.http(route)
	default:
		r.child("SELECT shop", client, 4*time.Millisecond)
		r.text("db.system.name", "postgresql")
		r.text("db.namespace", "shop")
		r.text("db.query.text", pick(r.generator, queries))
		r.text("server.address", "db.internal")
		r.number("server.port", 5432)
	}
	return true
}

func (r *request) http(route string) {
	r.text("http.request.method", "GET")
	r.text("url.path", route+"/"+strconv.Itoa(r.random.IntN(1_000_000)))
	r.text("url.scheme", "https")
	r.text("server.address", "shop.internal")
	r.number("http.response.status_code", 200)
}
