import EventStore

extension ConformanceCheck {
    static let ofMessages = [
        ConformanceCheck("A new log is empty") { trial in
            let log = try trial.connect()
            try trial.expect(try log.lastSequence(creatingIfMissing: true, within: trial.limit) == 0, "it ends at 0")
            try trial.expect(try trial.everything(in: log).isEmpty, "a fetch gives nothing")
            try trial.expect(try !trial.publish(StoredMessage(2), to: log), "message 2 is out of turn")
        },
        ConformanceCheck("Another handle gets every message at once, in order and unchanged") { trial in
            let (one, other) = (try trial.connect(), try trial.connect())
            let messages = try trial.fill(one, count: 12, size: 500_000)
            try trial.expect(
                try other.lastSequence(creatingIfMissing: false, within: trial.limit) == 12, "it ends at 12")
            try trial.expect(try trial.everything(in: other) == messages, "the messages are the same")
            try other.settle(within: trial.limit)
        },
        ConformanceCheck("A fetch keeps to its bounds") { trial in
            let log = try trial.connect()
            let messages = try trial.fill(log, count: 9)
            let some = try log.fetch(from: 4, count: 3, within: trial.limit)
            try trial.expect(!some.isEmpty && messages[3..<6].starts(with: some), "it gives 4, and at most 5 and 6 too")
            try trial.expect(try log.fetch(from: 9, count: 5, within: trial.limit) == [messages[8]], "9 is the last")
            try trial.expect(
                try log.fetch(from: 10, count: 1, within: trial.limit).isEmpty, "nothing lies past the end")
        },
        ConformanceCheck("Only the next number is stored") { trial in
            let log = try trial.connect()
            let messages = try trial.fill(log, count: 3)
            for message in [StoredMessage(1, variant: 1), StoredMessage(3, variant: 1), messages[2], StoredMessage(5)] {
                try trial.expect(
                    try !trial.publish(message, to: log), "message \(message.sequence) is out of turn after 3")
            }
            try trial.expect(try trial.everything(in: log) == messages, "nothing has changed")
        },
        ConformanceCheck("Each race has one winner") { trial in
            let logs = try (0..<4).map { _ in try trial.connect() }
            let winners = try (1...25).flatMap { sequence in
                try trial.race(logs.count) { index in
                    let message = StoredMessage(sequence, variant: index)
                    return try trial.publish(message, to: logs[index]) ? [message] : []
                }.joined()
            }
            try trial.expect(winners.map(\.sequence) == Array(1...25), "each number is stored exactly once")
            try trial.expect(try trial.everything(in: logs[0]) == winners, "the log holds the winners' messages")
        },
    ]

    static let ofRevisions = [
        ConformanceCheck("A revision replaces and removes") { trial, one, other in
            let messages = try trial.fill(one, count: 5)
            let (third, fifth) = (StoredMessage(3, variant: 1), StoredMessage(5, size: 100_000))
            let revision = Revision(replacements: [third, fifth], firstKept: 3)
            try trial.expect(try trial.publish(StoredMessage(6), revising: revision, to: one), "it is stored")
            try trial.expect(
                try trial.everything(in: other) == [third, messages[3], fifth, StoredMessage(6)], "3 to 6 are left")
            try trial.expect(
                try other.fetch(from: 1, count: 1, within: trial.limit) == [third], "a fetch from 1 gives 3")
            for sequence in 1...2 {
                try trial.expect(
                    try !trial.publish(StoredMessage(sequence), to: other), "\(sequence) is never used again")
            }
        },
        ConformanceCheck("A revision out of turn changes nothing") { trial, one, other in
            let messages = try trial.fill(one, count: 3)
            let revision = Revision(replacements: [StoredMessage(2, variant: 1)], firstKept: 2)
            for sequence in [3, 5] {
                try trial.expect(
                    try !trial.publish(StoredMessage(sequence), revising: revision, to: other), "it is refused")
            }
            try trial.expect(try trial.everything(in: one) == messages, "the messages are as they were")
        },
        ConformanceCheck("A revision shows whole or not at all") { trial, one, other in
            let old = try trial.fill(one, count: 1200)
            let new = (1101...1200).map { StoredMessage($0, variant: 1) }
            _ = try trial.race(2) { index in
                guard index == 0 else {
                    return try trial.publish(
                        StoredMessage(1201), revising: .init(replacements: new, firstKept: 1101), to: one)
                }
                for _ in 0..<50 where try other.fetch(from: 1, count: 1, within: trial.limit) != [old[0]] {
                    try trial.expect(
                        try trial.everything(in: other) == new + [StoredMessage(1201)], "all shows at once")
                }
                return true
            }
            try trial.expect(try trial.everything(in: other) == new + [StoredMessage(1201)], "it has been carried out")
        },
        ConformanceCheck("Notes are shared") { trial, one, other in
            let long = String(repeating: "x'%.", count: 50)
            try one.setNote([0, 255], named: "a", within: trial.limit)
            try one.setNote([], named: long, within: trial.limit)
            try trial.expect(try other.noteNames(within: trial.limit).sorted() == ["a", long], "both are listed")
            try trial.expect(try other.note(named: "a", within: trial.limit) == [0, 255], "a note keeps its bytes")
            try trial.expect(try other.note(named: long, within: trial.limit) == [], "an empty note is there")
            try trial.expect(try other.note(named: "A", within: trial.limit) == nil, "a name's case matters")
            try other.setNote([1], named: "a", within: trial.limit)
            try trial.expect(try one.note(named: "a", within: trial.limit) == [1], "a note is replaced")
            for _ in 0..<2 { try other.setNote(nil, named: "a", within: trial.limit) }
            try trial.expect(try one.noteNames(within: trial.limit) == [long], "a note is removed")
        },
        ConformanceCheck("A lease has one holder until it ends") { trial, one, other in
            func gets(_ log: any RevisableLog, as holder: String, for time: Duration, _ name: String = "a") throws
                -> Bool
            {
                try log.lease(name, to: holder, for: time, within: trial.limit)
            }
            try trial.expect(try gets(one, as: "one", for: .seconds(600)), "a free name is given")
            try trial.expect(try !gets(other, as: "other", for: .zero), "another holder cannot end it")
            try trial.expect(try !gets(other, as: "other", for: .seconds(600)), "another holder is refused")
            try trial.expect(try gets(other, as: "other", for: .seconds(600), "b"), "another name is free")
            try trial.expect(try gets(one, as: "one", for: .zero), "its holder can give it up")
            try trial.expect(try gets(other, as: "other", for: .milliseconds(50)), "it is then free")
            trial.pause(for: .milliseconds(200))
            try trial.expect(try gets(one, as: "one", for: .seconds(600)), "it runs out")
            try trial.expect(try one.noteNames(within: trial.limit).isEmpty, "a lease is no note")
        },
    ]

    static let ofEngine = [
        ConformanceCheck("Machines that append at once end up with one log") { trial in
            let logs = try trial.race(3) { machine in
                let cache = try trial.cache()
                for number in 0..<20 { try cache.note("\(machine) \(number)") }
                return cache
            }
            defer { for log in logs { log.close() } }
            let notes = try logs.map { try $0.notes() }
            try trial.expect(Set(notes[0]).count == 60 && notes[0].count == 60, "each of 60 events is there once")
            try trial.expect(notes.allSatisfy { $0 == notes[0] }, "all read the same")
        },
        ConformanceCheck("An erase and a prune reach every machine") { trial, log, _ in
            let (first, second) = (try trial.cache(), try trial.cache())
            defer { for cache in [first, second] { cache.close() } }
            for text in ["pruned-text", "kept-text"] { try first.note(text) }
            try second.note("erased-text", to: "secret")
            try first.erase(EraseRequest(.stream("secret"), takingCascades: false))
            try second.prune(PruneRequest(.through(1), keeping: []))
            let third = try trial.cache()
            defer { third.close() }
            for cache in [first, second, third] {
                try trial.expect(try cache.notes() == ["kept-text"], "one text is left")
            }
            let stored = try trial.everything(in: log).flatMap(\.bytes)
            for text in ["pruned-text", "erased-text"] {
                try trial.expect(stored.firstRange(of: text.utf8) == nil, "the server no longer gives out \(text)")
            }
        },
    ]
}

extension Store {
    fileprivate func note(_ text: String, to stream: String = "notes") throws {
        _ = try append(EventBatch([NewEvent(type: "noted", stream: stream, data: ["text": JSON(text)])]))
    }

    fileprivate func notes() throws -> [String] {
        try read { try $0.events(.all).compactMap { $0.data["text"]?.string } }
    }
}
