import EventFormats
import EventStore

/// Where the store is, and the only place that opens it.
struct StoreLocation {
    enum Access {
        /// A missing store is an error if the user named it, and otherwise empty.
        case reading
        /// As for reading, but a missing default store is created, so that there is something to wait on.
        case following
        /// A missing store is created.
        case writing
        /// A missing store is an error, whoever chose its path.
        case existing
    }

    let path: String
    /// Whether the user chose the path, in which case finding nothing there is probably a typing mistake.
    let isNamed: Bool

    init(_ arguments: Arguments) throws {
        let named = arguments.value(.store) ?? Environment["TODOLOG_STORE"]
        isNamed = named != nil
        if let named {
            guard !named.isEmpty else { throw Failure("--store needs the name of a folder") }
            path = named
        } else if let data = Environment["XDG_DATA_HOME"], data.hasPrefix("/") {
            path = data + "/todolog"
        } else if let home = Environment["HOME"] {
            path = home + "/.local/share/todolog"
        } else {
            throw Failure("there is no $HOME to keep the store in; name a folder with --store or $TODOLOG_STORE")
        }
    }

    func open(for access: Access) throws -> Store {
        var options = Store.Options()
        options.create = access == .writing || access == .following && !isNamed
        if let text = Environment["TODOLOG_SEGMENT_BYTES"] {
            guard let bytes = Int(text), bytes > 0 else {
                throw Failure("$TODOLOG_SEGMENT_BYTES must be a number of bytes above 0, not '\(text)'")
            }
            options.segmentBytes = bytes
        }
        do {
            let store = try Store.open(at: path, options: options)
            if store.wasCreated { Console.note("Created a store in \(path)") }
            return store
        } catch let error as EventStoreError where error.kind == .notAStore && access == .reading && !isNamed {
            return Store.inMemory()
        }
    }
}
