import Dispatch
import Foundation
import Lc0Kit
import Testing

@MainActor struct BackgroundTests {
    /// The model is held up until the main actor has cancelled the work and has seen it throw.
    @Test(arguments: [false, true]) func cancelling(aSearch: Bool) async throws {
        let (calls, called) = AsyncStream<Void>.makeStream()
        let gate = DispatchSemaphore(value: 0)
        let task = Task {
            let ending = Ending { called.finish() }
            let predictor = StandIn(batchSizes: [1]) { [ending] _, count in
                called.yield()
                #expect(gate.wait(timeout: .now() + 60) == .success)
                gate.signal()
                return withExtendedLifetime(ending) { .even(count) }
            }
            let net = try Net(predictor: predictor)
            if aSearch {
                _ = try await net.search(.start)
            } else {
                _ = try await net.evaluations(of: [.start, .start, .start])
            }
        }
        var count = 0
        for await _ in calls {
            count += 1
            task.cancel()
            await #expect(throws: CancellationError.self) { try await task.value }
            gate.signal()
        }
        #expect(count == 1)
    }

    @Test func bothWaysAgree() async throws {
        let net = try NetTests.net()
        #expect(try await net.evaluation(of: .start) == net.evaluate(.start))
    }
}

/// Tells when the work has let go of the model, and so can call it no more.
private final class Ending: Sendable {
    let action: @Sendable () -> Void

    init(_ action: @escaping @Sendable () -> Void) { self.action = action }
    deinit { action() }
}
