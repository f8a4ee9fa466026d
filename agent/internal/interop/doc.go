// Package interop holds only tests, which link every adapter: the whole loop
// through each of them, and a trial against a real llama.cpp server that skips
// unless ASSAY_LLAMACPP_URL names one.
package interop
