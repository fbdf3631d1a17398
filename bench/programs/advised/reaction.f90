! About half parallel: each step has a reaction at every point, and then a sweep that must be made in order.
program reaction
  implicit none
  integer, parameter :: dp = kind(1d0), side = 200, steps = 400
  real(dp), allocatable :: u(:, :)
  integer :: i, j, step

  allocate (u(side, side))
  do j = 1, side
    do i = 1, side
      u(i, j) = 0.1_dp + mod(i * j, 17) / 20.0_dp
    end do
  end do
  do step = 1, steps
    !$omp parallel do private(i) schedule(runtime)
    do j = 1, side
      do i = 1, side
        u(i, j) = u(i, j) + 0.01_dp * (1 - u(i, j)) * exp(-1 / u(i, j))
      end do
    end do
    do j = 2, side - 1
      do i = 2, side - 1
        u(i, j) = 0.6_dp * u(i, j) + 0.1_dp * (u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1))
      end do
    end do
  end do
  print '(f12.4)', sum(u)
end program
