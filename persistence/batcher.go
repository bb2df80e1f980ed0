package persistence

import (
	"context"
	"sync"
	"time"
)

const (
	maxBatch = 1024
	// batchTimeout gives up on a statement, whose outcome is then unknown.
	batchTimeout = 10 * time.Second
)

// batcher serves many callers with one statement. A batch is whatever queued
// while the previous one ran, so a lone caller waits for no timer.
type batcher[In, Out any] struct {
	// run sets the result of each job.
	run func(ctx context.Context, jobs []*job[In, Out])

	mu      sync.Mutex
	queue   []*job[In, Out]
	running bool
}

type job[In, Out any] struct {
	in   In
	out  Out
	err  error
	done chan struct{}
}

// add queues a job for a batch that starts after the call.
func (b *batcher[In, Out]) add(in In) *job[In, Out] {
	j := &job[In, Out]{in: in, done: make(chan struct{})}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.queue = append(b.queue, j)
	if !b.running {
		b.running = true
		go b.drain()
	}
	return j
}

// wait gives the job's result. If ctx ends first, the job may still run.
func (j *job[In, Out]) wait(ctx context.Context) (out Out, err error) {
	select {
	case <-j.done:
		return j.out, j.err
	case <-ctx.Done():
		return out, ctx.Err()
	}
}

func (b *batcher[In, Out]) drain() {
	for jobs := b.take(); len(jobs) > 0; jobs = b.take() {
		ctx, cancel := context.WithTimeout(context.Background(), batchTimeout)
		b.run(ctx, jobs)
		cancel()
		for _, j := range jobs {
			close(j.done)
		}
	}
}

func (b *batcher[In, Out]) take() []*job[In, Out] {
	b.mu.Lock()
	defer b.mu.Unlock()
	n := min(len(b.queue), maxBatch)
	jobs := b.queue[:n:n]
	if b.queue = b.queue[n:]; len(b.queue) == 0 {
		b.queue = nil
	}
	b.running = n > 0
	return jobs
}
