import EventAnalytics
import EventFormats
import EventReplay
import EventReplayTool
import EventStore
import EventStoreCommandLine
import TodologTodos

extension ReplayTool {
    /// The todo app's own tool, which shows todos rather than JSON.
    static var todos: ReplayTool {
        var tool = ReplayTool(servers: TodoApp.servers, stream: TodoApp.stream, invariants: TodoApp.invariants)
        // Scripts read exit 1 as a divergence, and replay long logs.
        tool.replaysWithInvariants = false
        tool.onlookers = [Counters()]
        tool.importer = RequestImporter(
            includes: { TodoEvent.Kind(rawValue: $0) != nil },
            check: { type, data in
                guard let kind = TodoEvent.Kind(rawValue: type) else { return }
                try data.bytes.withUnsafeBytes { try TodoEvent.checkInput(kind, data: $0) }
            })
        tool.presenter = TodoPresenter()
        return tool
    }
}

private struct TodoPresenter: StatePresenter {
    private static let rowsShown = 20

    private var style: Style { Style(for: .standardOutput) }

    /// The top of the list.
    func lines(showing replay: Replay) -> [String] {
        let list = replay.todos.list()
        guard !list.isEmpty else { return [] }
        let table = Table(todos: Array(list.prefix(Self.rowsShown)), among: replay.todos)
        let rest = list.count > Self.rowsShown ? [style.dim("… and \((list.count - Self.rowsShown).grouped) more")] : []
        return table.lines(style: style, columns: Descriptor.standardOutput.terminalSize?.columns) + rest
    }

    func fields(showing replay: Replay) -> JSON {
        let counters = replay.state(of: Counters.self).types.map { (key: $0.type, value: JSON.number($0.count)) }
        return .object([("todos", replay.todos.list().json), ("counters", .object(counters))])
    }

    func lines(comparing whole: Replay, with replay: Replay, without skipped: String) -> [String] {
        let before = whole.todos
        let after = replay.todos
        let style = style
        let changed = (before.all + after.all.filter { before[$0.id] == nil }).filter { before[$0.id] != after[$0.id] }
        let effect = changed.isEmpty ? "No todo ends" : changed.count.counting("todo ends", "todos end")
        let heading = style.bold("\(effect) differently without \(skipped)") + (changed.isEmpty ? "." : ":")
        return [heading]
            + changed.flatMap { todo -> [String] in
                let name = "\(todo.title) (\(todo.id))".escapingControls
                guard let new = after[todo.id] else { return [style.red("- \(name) is never made")] }
                guard let old = before[todo.id] else { return [style.green("+ \(name) is made")] }
                return ["  " + name]
                    + JSONChange.all(from: old.json, to: new.json).map { change in
                        let was = style.red(Divergence.show(change.before).escapingControls)
                        let now = style.green(Divergence.show(change.after).escapingControls)
                        return "    \(change.dottedPath): \(was) → \(now)"
                    }
            }
    }

    func earlierData(in start: Replay) -> EarlierData {
        EarlierData(start.todos.count.counting("earlier todo"), fields: ["earlierTodos": JSON(start.todos.count)])
    }
}
