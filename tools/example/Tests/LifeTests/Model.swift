/// What the library should answer, worked out without it.
struct Model {
    struct Loan {
        let member: String
        var name: String?
    }

    struct Book {
        let title: String
        var loan: Loan?
    }

    var day = 0
    var books: [String: Book] = [:]
    /// Each running membership, with the name unless that is forgotten.
    var members: [String: (name: String?, lastDay: Int)] = [:]
    /// Every name that each member has given since they were last forgotten.
    var names: [String: [String]] = [:]
    var forgottenNames: [String] = []

    var list: String {
        books.sorted { $0.key < $1.key }.map { "\($0) \($1.title) \($1.loan.map { $0.name ?? "someone" } ?? "-")" }
            .joined(separator: ", ")
    }

    var timers: String { members.keys.sorted().joined(separator: ", ") }

    mutating func wait(days: Int) {
        day += days
        members = members.filter { $0.value.lastDay > day }
    }

    mutating func join(_ member: String, named name: String) {
        members[member] = (name, day + 30)
        names[member, default: []].append(name)
    }

    mutating func forget(_ member: String) {
        members[member]?.name = nil
        for id in books.keys where books[id]?.loan?.member == member { books[id]?.loan?.name = nil }
        forgottenNames += names.removeValue(forKey: member) ?? []
    }

    // Each of these returns whether it is allowed.

    mutating func add(_ id: String, title: String) -> Bool {
        guard books[id] == nil else { return false }
        books[id] = Book(title: title)
        return true
    }

    mutating func lend(_ id: String, to member: String) -> Bool {
        guard let book = books[id], book.loan == nil, let known = members[member] else { return false }
        books[id]?.loan = Loan(member: member, name: known.name)
        return true
    }

    mutating func takeBack(_ id: String) -> Bool { books[id]?.loan.take() != nil }

    mutating func withdraw(_ id: String) -> Bool { books[id]?.loan == nil && books.removeValue(forKey: id) != nil }
}
