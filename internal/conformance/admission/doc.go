// Package admission compares internal/admit with the API server's own defaulting,
// admission plugin, strategies and validation. It has only tests.
package admission
