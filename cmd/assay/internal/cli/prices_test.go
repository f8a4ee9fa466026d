package cli_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/assay-eval/assay/cmd/assay/internal/cli"
)

func TestPricesFromURL(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc("/models", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"data":[{"id":"m","pricing":{"prompt":"0.000002","completion":"0.000003"}}]}`)
	})
	server := httptest.NewServer(mux)
	defer server.Close()
	for path, want := range map[string]string{"/models?key=secret": `"output": 3`, "/absent?key=secret": "404"} {
		var out strings.Builder
		cli.Main(t.Context(), []string{"prices", server.URL + path}, cli.Env{Stdout: &out, Stderr: &out})
		if !strings.Contains(out.String(), want) || strings.Contains(out.String(), "secret") {
			t.Errorf("%s: got %s, want %s and no query", path, &out, want)
		}
	}
}
