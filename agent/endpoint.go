package agent

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
)

// Endpoint says where an adapter sends its requests. It is all that an adapter
// goes by: none takes a key, address, header or organisation from the
// environment. It is no part of a model's identity, and neither fmt, slog nor
// encoding/json shows its key.
type Endpoint struct {
	// BaseURL is the API's root. Empty means the vendor's own service.
	BaseURL string

	// APIKey is sent to BaseURL and nowhere else; redirects are not followed. It
	// may be empty for a server that needs none.
	APIKey string `json:"-"`

	// Transport carries the requests. Nil means one like http.DefaultTransport.
	Transport http.RoundTripper `json:"-"`
}

// Format prints the address alone, whatever the verb.
func (e Endpoint) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, e.BaseURL) }

// LogValue logs the address alone.
func (e Endpoint) LogValue() slog.Value { return slog.StringValue(e.BaseURL) }
