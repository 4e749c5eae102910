package hw

// Committer is implemented by a device that makes its table writes durable in
// batches. The agent calls Commit after each Set, before it answers.
type Committer interface {
	Commit() error
}
