import Dispatch
import Foundation

/// Runs blocking work on a thread of its own, so that neither the main actor nor Swift's few threads for
/// tasks wait for it. If the task is cancelled this throws at once, and the work ends at its next check.
func inBackground<Value: Sendable>(_ work: @escaping @Sendable (Cancellation) throws -> Value) async throws
    -> Value
{
    try Task.checkCancellation()
    let cancellation = Cancellation()
    // A stream, unlike a continuation, stops waiting when its task is cancelled.
    let results = AsyncThrowingStream<Value, any Error> { stream in
        stream.onTermination = { _ in cancellation.cancel() }
        DispatchQueue.global(qos: .userInitiated).async {
            stream.yield(with: Result { try work(cancellation) })
            stream.finish()
        }
    }
    for try await value in results where !Task.isCancelled { return value }
    throw CancellationError()
}

/// Tells work on another thread that nobody waits for it. A lock makes it `Sendable`.
final class Cancellation: @unchecked Sendable {
    private let lock = NSLock()
    private var isCancelled = false

    func cancel() { lock.withLock { isCancelled = true } }

    func check() throws {
        if lock.withLock({ isCancelled }) { throw CancellationError() }
    }
}
