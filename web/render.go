package web

import (
	"bytes"
	"cmp"
	"embed"
	"fmt"
	"hash/crc32"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"time"

	"spanledger/internal/access"
	"spanledger/schema"
)

//go:embed templates static
var files embed.FS

// lateAfter is how far ingestion may be behind before every page says so.
const lateAfter = time.Minute

// page is an answer: a redirect, or a template and what it shows.
type page struct {
	redirect string
	status   int
	// template names a file in templates/ that defines "main". If part is set, only that definition is rendered.
	template, part string
	Title, Section string
	View           any
}

// frame is what the layout shows around a page.
type frame struct {
	page
	links
	Ingestion schema.Progress
	Late      bool
	SignedIn  bool
}

// templates holds a set for each page: its own file, and the shared ones, whose names start with "shared".
type templates map[string]*template.Template

func parseTemplates() templates {
	names, _ := fs.Glob(files, "templates/*.html")
	sets := templates{}
	for _, name := range names {
		if base := strings.TrimSuffix(path.Base(name), ".html"); !strings.HasPrefix(base, "shared") {
			sets[base] = template.Must(template.New(base).Funcs(formats()).ParseFS(files, "templates/shared*.html", name))
		}
	}
	return sets
}

func (s *site) write(w http.ResponseWriter, r request, p page) {
	w.Header().Set("Cache-Control", "no-store")
	if p.redirect != "" {
		// http.Redirect would make the address absolute, and so lose a proxy's path.
		w.Header().Set("Location", p.redirect)
		w.WriteHeader(http.StatusSeeOther)
		return
	}
	name, data := p.part, p.View
	if name == "" {
		name, data = "layout", s.frame(r, p)
	}
	var body bytes.Buffer
	if err := s.templates[p.template].ExecuteTemplate(&body, name, data); err != nil {
		s.logFailure(r, err)
		http.Error(w, internalFailure, http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(cmp.Or(p.status, http.StatusOK))
	_, _ = body.WriteTo(w)
}

func (s *site) frame(r request, p page) frame {
	f := frame{page: p, links: r.links, SignedIn: access.Confined(r.Context())}
	if p.template == "problem" {
		return f
	}
	var err error
	if f.Ingestion, err = s.Reader.Progress(r.Context(), r.Project); err != nil {
		s.logFailure(r, err)
	}
	f.Late = !f.Ingestion.Watermark.IsZero() && r.now.Sub(f.Ingestion.Watermark) > lateAfter
	return f
}

// serveStatic lets a browser keep a file for as long as its checksum stays the same.
func serveStatic(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("file")
	content, err := files.ReadFile("static/" + name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", fmt.Sprintf(`"%x"`, crc32.ChecksumIEEE(content)))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}
