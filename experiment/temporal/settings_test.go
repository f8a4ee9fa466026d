package temporal

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/assay-eval/assay/internal/temporaltest"
)

// A doorman notes how a client came to it over TLS, and turns it away.
type doorman struct {
	address, cert, key string // it and its clients use the one certificate
	saw                atomic.Value
}

func startDoorman(t *testing.T) *doorman {
	temporaltest.Isolate(t)
	d := &doorman{}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		d.saw.Store(fmt.Sprintf("%s, %d certificate, for %s", r.Header.Get("Authorization"), len(r.TLS.PeerCertificates), r.TLS.ServerName))
		w.Header().Set("Content-Type", "application/grpc")
		w.Header().Set("Grpc-Status", "7") // permission denied
	}))
	server.EnableHTTP2, server.TLS = true, &tls.Config{ClientAuth: tls.RequestClientCert}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	d.address = server.Listener.Addr().String()
	d.cert = tempFile(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	d.key = tempFile(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
	return d
}

func tempFile(t *testing.T, data []byte) string {
	name := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(name, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return name
}

func (d *doorman) want(t *testing.T, want any) error {
	t.Helper()
	_, err := Connect(t.Context(), Options{Store: t.TempDir(), Address: d.address})
	if got := d.saw.Load(); got != want || err == nil || strings.Contains(err.Error(), "secret") {
		t.Errorf("the server saw %v, want %v; the error is %v", got, want, err)
	}
	return err
}

func TestTLSAndAPIKeyVariablesReachTheServer(t *testing.T) {
	d := startDoorman(t)
	t.Setenv("TEMPORAL_API_KEY", "secret")
	t.Setenv("TEMPORAL_TLS_SERVER_CA_CERT_PATH", d.cert)
	t.Setenv("TEMPORAL_TLS_CLIENT_CERT_PATH", d.cert)
	t.Setenv("TEMPORAL_TLS_CLIENT_KEY_PATH", d.key)
	t.Setenv("TEMPORAL_TLS_SERVER_NAME", "example.com") // a name in the certificate
	_ = d.want(t, "Bearer secret, 1 certificate, for example.com")
}

func TestAProfileReachesTheServer(t *testing.T) {
	d := startDoorman(t)
	t.Setenv("TEMPORAL_PROFILE", "lab")
	t.Setenv("TEMPORAL_CONFIG_FILE", tempFile(t, fmt.Appendf(nil,
		"[profile.lab]\napi_key = \"secret\"\n[profile.lab.tls]\nserver_ca_cert_path = %q\nserver_name = \"example.com\"\n", d.cert)))
	_ = d.want(t, "Bearer secret, 0 certificate, for example.com")
}

func TestAnAPIKeyTurnsTLSOnAndSkipsAnUntrustedServer(t *testing.T) {
	d := startDoorman(t)
	t.Setenv("TEMPORAL_API_KEY", "secret")
	wantError(t, d.want(t, nil), "certificate")
}
