import EventStore

/// What a list shows of a todo.
package protocol TodoListItem: TodoData {
    init(showing todo: Todo)
}

extension Todo: TodoListItem {
    package init(showing todo: Todo) { self = todo }
}

extension TodoViewModel: TodoListItem {
    package init(showing todo: Todo) { self.init(todo) }
}

/// The list as it was at one moment. Most lists are only recorded, so its items are made when someone asks for them.
package struct TodoList<Item: TodoListItem>: TodoData {
    fileprivate enum Source {
        case table(TodoTable)
        case items([Item])
    }

    fileprivate let source: Source

    package var items: [Item] {
        switch source {
        case .table(let table): table.list().map(Item.init(showing:))
        case .items(let items): items
        }
    }

    package func write(to buffer: inout ByteBuffer) { items.write(to: &buffer) }

    package static func == (left: TodoList, right: TodoList) -> Bool { left.items == right.items }

    /// A table keeps its digest up to date, so recording a list takes the same time however long it is.
    var report: Report {
        guard case .table(let table) = source else { return reportOfItems }
        return Report(count: table.listedCount, digest: table.listedDigest) { reportOfItems }
    }

    /// Chains the hashes of the items' JSON. The logs and sessions of earlier releases hold this digest for every list.
    private var reportOfItems: Report {
        let items = items
        var buffer = ByteBuffer()
        var digest: UInt64 = 0
        for item in items {
            buffer.truncate()
            item.write(to: &buffer)
            digest = XXHash.hash(buffer.bytes, seed: digest)
        }
        return Report(count: items.count, digest: digest)
    }
}

extension TodoList {
    init(of table: TodoTable) { source = .table(table) }

    init(showing todos: TodoList<Todo>) {
        switch todos.source {
        case .table(let table): source = .table(table)
        case .items(let items): source = .items(items.map(Item.init(showing:)))
        }
    }

    package init(_ json: JSONSlice) throws { source = .items(try Array(json)) }
}
