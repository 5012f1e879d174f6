import EventFormats
import EventStore

/// One run of one command: its arguments, its output and its store.
final class Invocation {
    let arguments: Arguments
    let output: Output
    private var opened: Store?

    init(arguments: Arguments, output: Output) {
        self.arguments = arguments
        self.output = output
    }

    /// Whether results are for programs, one JSON value a line.
    var wantsJSON: Bool { arguments.has(.json) }

    /// The store, opened on first use and closed when the command ends.
    ///
    /// Ask only once the arguments are checked, so that a mistyped command creates nothing.
    func store(for access: StoreLocation.Access) throws -> Store {
        if let opened { return opened }
        let store = try StoreLocation(arguments).open(for: access)
        opened = store
        return store
    }

    func closeStore() {
        guard let opened else { return }
        Progress.show("Indexing") { _ in opened.close() }
    }
}
