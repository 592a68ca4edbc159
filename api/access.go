package api

import (
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/gin-gonic/gin"

	"spanledger/internal/access"
)

// keyScheme is the name of API keys in the OpenAPI description.
const keyScheme = "key"

// Needs gives an operation its scope. Without it, GET needs read, and any other method admin.
func Needs(scope access.Scope, op huma.Operation) huma.Operation {
	op.Security = []map[string][]string{{keyScheme: {string(scope)}}}
	return op
}

func withDefaultScope(op huma.Operation) huma.Operation {
	switch {
	case op.Security != nil:
		return op
	case op.Method == http.MethodGet:
		return Needs(access.Read, op)
	}
	return Needs(access.Admin, op)
}

// scopeOf reads the description, so that what is enforced is what is published.
func scopeOf(op *huma.Operation) access.Scope { return access.Scope(op.Security[0][keyScheme][0]) }

// pass asks the gate, and answers a request that it refuses. The pages' cookie counts only for reading, which lets them
// link to downloads, and gives another site nothing to forge.
func pass(c *gin.Context, gate access.Gate, asked access.Request) (project string, ok bool) {
	asked.Secret = access.SecretOf(c.Request, asked.Scope == access.Read && c.Request.Method == http.MethodGet)
	project, refusal := gate.Admit(c.Request.Context(), asked)
	if refusal != nil {
		refusal.Challenge(c.Writer.Header())
		abort(c, problem(refusal.Status, refusal.Reason))
		return "", false
	}
	c.Request = c.Request.WithContext(access.Confine(c.Request.Context(), asked))
	return project, true
}
