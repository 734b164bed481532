// Package whatif replays what-if plans through the real scheduler, and compares
// the pods of a DaemonSet with those of the real controller.
package whatif
