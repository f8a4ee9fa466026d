// Package interop holds only tests, which try the adapters against a real
// llama.cpp server. They skip unless ASSAY_LLAMACPP_URL names one.
package interop
