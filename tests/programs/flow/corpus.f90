! Loops with known answers in Fortran. See corpus.h.
module kernels
  implicit none
  integer, parameter :: dp = kind(1d0)
contains
  subroutine fill(a, n, seed)
    integer, intent(in) :: n
    real(dp), intent(out) :: a(n)
    integer, intent(inout) :: seed
    integer :: i
    do i = 1, n ! expect: serial
      seed = mod(seed * 1103 + 12345, 65521)
      a(i) = 0.5_dp + seed / 65521.0_dp
    end do
  end subroutine

  subroutine triad(a, b, c, s)
    real(dp), intent(out) :: a(:)
    real(dp), intent(in) :: b(:), c(:), s
    integer :: i
    do i = 1, size(a) ! expect: parallel
      a(i) = b(i) + s * c(i)
    end do
  end subroutine

  real(dp) function norm(a, n)
    integer, intent(in) :: n
    real(dp), intent(in) :: a(n)
    integer :: i
    norm = 0
    do i = 1, n ! expect: reduction
      norm = norm + a(i)**2
    end do
    norm = sqrt(norm)
  end function

  subroutine jacobi(u, v, m, steps, change)
    integer, intent(in) :: m, steps
    real(dp), intent(inout) :: u(m, m), v(m, m)
    real(dp), intent(out) :: change
    integer :: i, j, step
    do step = 1, steps ! expect: serial
      do j = 2, m - 1 ! expect: parallel
        do i = 2, m - 1 ! expect: parallel
          v(i, j) = 0.25_dp * (u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1))
        end do
      end do
      change = 0
      do j = 2, m - 1 ! expect: reduction
        do i = 2, m - 1 ! expect: reduction
          change = max(change, abs(v(i, j) - u(i, j)))
          u(i, j) = v(i, j)
        end do
      end do
    end do
  end subroutine

  subroutine over_relax(u, m)
    integer, intent(in) :: m
    real(dp), intent(inout) :: u(m, m)
    integer :: i, j
    do j = 2, m - 1 ! expect: serial
      do i = 2, m - 1 ! expect: serial
        u(i, j) = u(i, j) + 0.4_dp * (u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1) - 4 * u(i, j))
      end do
    end do
  end subroutine

  subroutine multiply(a, b, c, m)
    integer, intent(in) :: m
    real(dp), intent(in) :: a(m, m), b(m, m)
    real(dp), intent(inout) :: c(m, m)
    integer :: i, j, k
    do j = 1, m ! expect: parallel
      do k = 1, m ! expect: reduction
        do i = 1, m ! expect: parallel
          c(i, j) = c(i, j) + a(i, k) * b(k, j)
        end do
      end do
    end do
  end subroutine

  subroutine normalise_columns(a, m)
    integer, intent(in) :: m
    real(dp), intent(inout) :: a(m, m)
    real(dp) :: work(m)
    integer :: j
    do j = 1, m ! expect: parallel
      work = a(:, j) - 0.25_dp
      a(:, j) = work / norm(work, m)
    end do
  end subroutine

  subroutine solve_tridiagonal(off, diagonal, x, n)
    integer, intent(in) :: n
    real(dp), intent(in) :: off(n)
    real(dp), intent(inout) :: diagonal(n), x(n)
    real(dp) :: factor
    integer :: i
    do i = 2, n ! expect: serial
      factor = off(i) / diagonal(i - 1)
      diagonal(i) = diagonal(i) + 4 - factor * off(i - 1)
      x(i) = x(i) - factor * x(i - 1)
    end do
    do i = n - 1, 1, -1 ! expect: serial
      x(i) = (x(i) - off(i) * x(i + 1)) / diagonal(i)
    end do
  end subroutine

  subroutine advect(u, n)
    integer, intent(in) :: n
    real(dp), intent(inout) :: u(n)
    integer :: i
    do i = n, 2, -1 ! expect: serial
      u(i) = u(i) - 0.3_dp * (u(i) - u(i - 1))
    end do
  end subroutine

  subroutine deposit(x, n, cells, which)
    integer, intent(in) :: n
    real(dp), intent(in) :: x(n)
    integer, intent(inout) :: cells(16)
    integer, intent(out) :: which(n)
    integer :: i
    do i = 1, n ! expect: parallel
      which(i) = int(x(i) * 10)
    end do
    do i = 1, n ! expect: reduction
      cells(which(i)) = cells(which(i)) + 1
    end do
    do i = 2, 16 ! expect: serial
      cells(i) = cells(i) + cells(i - 1)
    end do
  end subroutine

  real(dp) function series(x, terms)
    real(dp), intent(in) :: x
    integer, intent(in) :: terms
    real(dp) :: term
    integer :: k
    series = 1
    term = 1
    do k = 1, terms ! expect: serial
      term = term * x / k
      series = series + term
    end do
  end function

  real(dp) function energy(x, n)
    integer, intent(in) :: n
    real(dp), intent(in) :: x(n)
    integer :: i, j
    energy = 0
    do i = 1, n - 1 ! expect: reduction
      do j = i + 1, n ! expect: reduction
        energy = energy + exp(-abs(x(i) - x(j)))
      end do
    end do
  end function

  integer function halvings(x)
    real(dp), value :: x
    halvings = 0
    do while (x > 1e-6_dp) ! expect: serial
      x = x / 2
      halvings = halvings + 1
    end do
  end function
end module

program corpus
  use kernels
  implicit none
  real(dp), allocatable :: x(:), y(:), z(:), a(:, :), b(:, :), c(:, :)
  integer, allocatable :: which(:)
  integer :: n, m, seed, cells(16)
  real(dp) :: change

  n = 203 + command_argument_count()
  m = 27 + command_argument_count()
  allocate (x(n), y(n), z(n), which(n), a(m, m), b(m, m), c(m, m))
  seed = 1
  cells = 0
  call fill(x, n, seed)
  call fill(y, n, seed)
  call fill(a, m * m, seed)
  call fill(b, m * m, seed)
  call fill(c, m * m, seed)
  call triad(z, x, y, 3.0_dp)
  call solve_tridiagonal(x, z, y, n)
  call advect(y, n)
  call deposit(x, n, cells, which)
  call jacobi(a, b, m, m / 5, change)
  call over_relax(a, m)
  call multiply(a, b, c, m)
  call normalise_columns(c, m)
  print *, norm(y, n), change, sum(c), sum(cells), series(x(1), m), energy(x, m), halvings(x(2))
end program
