import EventBus
import EventStore
import Foundation

private enum Meter: DomainEvent {
    case read(meter: Int, units: Int)
    case crossed(meter: Int, thousands: Int)
}

/// Its state depends on every input, and not on their order, so tasks may send them in any.
private struct Meters: Server, Equatable {
    var units: [Int: Int] = [:]
    var crossings = 0

    mutating func apply(_ event: Meter, _ record: RecordedEvent) {
        switch event {
        case .read(let meter, let more): units[meter, default: 0] += more
        case .crossed: crossings += 1
        }
    }

    func respond(to event: Meter, _ context: Context) -> [Meter] {
        guard case .read(let meter, let more) = event, let total = units[meter], total % 1000 < more else { return [] }
        return [.crossed(meter: meter, thousands: total / 1000)]
    }
}

/// Sends the same inputs to a bus with a size limit and to one without, and reopens both to compare their states.
func measureRetention(folder: String, inputs: Int, limit: Int) async throws -> [String: Double] {
    var (figures, states) = ([String: Double](), [Meters]())
    for (name, retention) in [("limited", Retention(bytes: limit)), ("unlimited", nil)] {
        let path = "\(folder)/\(name)"
        var options = EventLog.Options()
        options.retention = retention
        let bus = try await Bus(.open(at: path, options: options), stream: "meters", servers: [Meters()])
        let watcher = Task {
            var largest = 0
            repeat {
                largest = max(largest, size(of: path))
            } while (try? await Task.sleep(for: .milliseconds(10))) != nil
            return largest
        }
        figures["\(name) seconds"] = try await seconds {
            try await withThrowingTaskGroup { group in
                let tasks = 500
                for task in 0..<tasks {
                    group.addTask {
                        for n in stride(from: task, to: inputs, by: tasks) {
                            try await bus.send(Meter.read(meter: n * 7919 % 1009, units: n % 97 + 1))
                        }
                    }
                }
                try await group.waitForAll()
            }
        }
        watcher.cancel()
        figures["\(name) largest"] = Double(await watcher.value)
        await bus.log.close()

        let reopened = try await EventLog.open(at: path)
        try await reopened.rebuild()
        states.append(try await Bus(reopened, stream: "meters", servers: [Meters()]).state(of: Meters.self))
    }
    figures["same state"] = states[0] == states[1] ? 1 : 0
    return figures
}

private func size(of folder: String) -> Int {
    (FileManager.default.subpaths(atPath: folder) ?? []).reduce(0) { total, name in
        // A file may be gone by now.
        var status = stat()
        return total + (stat("\(folder)/\(name)", &status) == 0 ? Int(status.st_size) : 0)
    }
}
