-- Call-heavy work: recursion, closures, method calls, and sorting with a comparison function.
local function fib(n)
  if n < 2 then return n end
  return fib(n - 1) + fib(n - 2)
end

local Account = {}
Account.__index = Account
function Account.new(balance) return setmetatable({ balance = balance }, Account) end
function Account:plus(amount) return Account.new(self.balance + amount) end

local total = 0
for round = 1, tonumber(arg and arg[1]) or 30 do
  total = total + fib(26)
  local account = Account.new(round)
  for i = 1, 100000 do account = account:plus(i % 7) end
  local words = {}
  for i = 1, 12000 do words[i] = ("%05d"):format(i * 7919 % 100003) end
  table.sort(words, function(a, b) return a > b end)
  total = total + account.balance + #words[1]
end
print(total)
