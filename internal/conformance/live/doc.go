// Package live compares fit/whatif with a running control plane: it draws
// scenarios, asks podfit about a dump, and then really applies or drains.
package live
