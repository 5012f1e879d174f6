import EventBus
import EventFormats
import EventReplay
import EventStore
import EventStoreCommandLine

/// An app's way to show its servers' states in a ``ReplayTool``. Every method has a default, which shows their JSON.
///
/// Lines are printed as they are, so that they can be coloured. Take control characters out of users' text yourself.
package protocol StatePresenter: Sendable {
    /// What a replay led to, for people.
    func lines(showing replay: Replay) throws -> [String]

    /// What a replay led to, for programs: an object whose members join those of the tool's own result.
    func fields(showing replay: Replay) throws -> JSON

    /// How a replay that left inputs out differs from the whole one.
    ///
    /// - Parameter skipped: Names those inputs, as in "the input at 41".
    func lines(comparing whole: Replay, with replay: Replay, without skipped: String) throws -> [String]

    /// What the starting states of an export give away, so that whoever hands it on knows.
    func earlierData(in start: Replay) throws -> EarlierData
}

/// What the starting states of a session hold.
package struct EarlierData: Sendable {
    let phrase: String
    let fields: JSON

    /// - Parameters:
    ///   - phrase: For people, as in "12 earlier orders".
    ///   - fields: For programs: an object whose members join those of the tool's own result.
    package init(_ phrase: String, fields: JSON = [:]) {
        self.phrase = phrase
        self.fields = fields
    }
}

extension StatePresenter {
    /// Each server's name and the start of its JSON.
    package func lines(showing replay: Replay) throws -> [String] {
        try replay.states.map { "\($0.key) \(Divergence.show($0.value))".escapingControls }
    }

    /// `states`, with each server's JSON under its name.
    package func fields(showing replay: Replay) throws -> JSON { ["states": .object(try replay.states)] }

    /// The fields that differ, up to 50.
    package func lines(comparing whole: Replay, with replay: Replay, without skipped: String) throws -> [String] {
        let changes = try JSONChange.all(from: .object(whole.states), to: .object(replay.states))
        guard !changes.isEmpty else { return ["No state ends differently without \(skipped)."] }
        let lines = changes.prefix(50).map {
            "  \($0.dottedPath): \(Divergence.show($0.before)) → \(Divergence.show($0.after))".escapingControls
        }
        let rest = changes.count > lines.count ? ["  … and \((changes.count - lines.count).grouped) more"] : []
        return ["\(changes.count.counting("field ends", "fields end")) differently without \(skipped):"] + lines + rest
    }

    /// The size of the starting states.
    package func earlierData(in start: Replay) throws -> EarlierData {
        EarlierData("\(try start.states.reduce(0) { $0 + $1.value.bytes.count }.asByteSize) of starting states")
    }
}

struct JSONPresenter: StatePresenter {}

extension Replay {
    fileprivate var states: [(key: String, value: JSON)] {
        get throws { try servers.map { (type(of: $0).name, try JSON(encoding: $0)) } }
    }
}
